/* Makes each call to the driver fail in turn, through the linker's --wrap, and prints how many
 * there are. The validation layers report any child that outlives its device. */

#include "check.h"
#include "net.h"

static int calls_left, alive;
static VkResult failure;

typedef void *Word;
#define FAILING(name, created, parameters, ...)                                                    \
  VkResult __real_##name parameters;                                                               \
  VkResult __wrap_##name parameters {                                                              \
    if (calls_left-- == 0)                                                                         \
      return failure;                                                                              \
    alive += (created);                                                                            \
    return __real_##name(__VA_ARGS__);                                                             \
  }
#define ONE_TO_FOUR(name, created)                                                                 \
  FAILING(name, created, (Word a, Word b, Word c, Word d), a, b, c, d)
#define SIX(name)                                                                                  \
  FAILING(name, 0, (Word a, Word b, Word c, Word d, Word e, Word f), a, b, c, d, e, f)
#define DESTROYING(name)                                                                           \
  void __real_##name(Word a, Word b);                                                              \
  void __wrap_##name(Word a, Word b) { --alive, __real_##name(a, b); }

ONE_TO_FOUR(vkCreateInstance, 1)
ONE_TO_FOUR(vkCreateDevice, 1)
DESTROYING(vkDestroyInstance)
DESTROYING(vkDestroyDevice)
ONE_TO_FOUR(vkCreateBuffer, 0)
ONE_TO_FOUR(vkAllocateMemory, 0)
ONE_TO_FOUR(vkBindBufferMemory, 0)
ONE_TO_FOUR(vkCreatePipelineCache, 0)
ONE_TO_FOUR(vkCreateDescriptorSetLayout, 0)
ONE_TO_FOUR(vkCreatePipelineLayout, 0)
ONE_TO_FOUR(vkCreateShaderModule, 0)
ONE_TO_FOUR(vkCreateDescriptorPool, 0)
ONE_TO_FOUR(vkAllocateDescriptorSets, 0)
ONE_TO_FOUR(vkCreateCommandPool, 0)
ONE_TO_FOUR(vkAllocateCommandBuffers, 0)
ONE_TO_FOUR(vkCreateFence, 0)
ONE_TO_FOUR(vkBeginCommandBuffer, 0)
ONE_TO_FOUR(vkQueueSubmit, 0)
SIX(vkMapMemory)
SIX(vkCreateComputePipelines)

static int run(net_context *context) {
  float rows[2] = {0}, sums[2];
  return net_run(context, 1, rows, (int64_t[]){0}, sums);
}

int main(void) {
  net_context *context;
  int calls = 0;
  for (int status = 1; status != 0; ++calls) {
    calls_left = calls, failure = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if ((status = net_create(NULL, &context)) == 0) {
      status = run(context);
      net_destroy(context);
    }
    CHECK(status == (calls_left < 0 ? NET_ERROR_MEMORY : 0) && alive == 0);
  }

  calls_left = -1;
  CHECK(net_create(NULL, &context) == 0 && run(context) == 0);
  calls_left = 0, failure = VK_ERROR_DEVICE_LOST;
  CHECK(run(context) == NET_ERROR_LOST && run(context) == NET_ERROR_LOST);
  net_destroy(context);
  CHECK(alive == 0);
  printf("%d\n", calls);
}

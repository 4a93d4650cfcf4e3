/* Runs relu(2 * x.T) on a device and in a buffer of its own. */

#include "check.h"
#include "net.h"

enum { COUNT = 80, OUTPUT_OFFSET = 512 };

static void check_result(const float *x, const float *y) {
  for (int i = 0; i < COUNT; ++i) {
    const float source = x[i % 2 * 40 + i / 2];
    CHECK(y[i] == (source > 0 ? 2 * source : 0));
  }
}

static net_options open_device(void) {
  net_options own = {0};
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                         .pApplicationInfo = &application};
  CHECK(vkCreateInstance(&instance, NULL, &own.instance) == VK_SUCCESS);
  CHECK(vkEnumeratePhysicalDevices(own.instance, &(uint32_t){1}, &own.physical_device) >= 0);
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueCount = 1,
                                         .pQueuePriorities = &(float){1}};
  const VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                     .queueCreateInfoCount = 1,
                                     .pQueueCreateInfos = &queue};
  CHECK(vkCreateDevice(own.physical_device, &device, NULL, &own.device) == VK_SUCCESS);
  vkGetDeviceQueue(own.device, 0, 0, &own.queue);
  return own;
}

int main(void) {
  net_options options = open_device();
  const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                   .size = 1024,
                                   .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
  const VkMemoryAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                           .allocationSize = 4096};
  VkBuffer buffer;
  VkDeviceMemory memory;
  float *x, y[COUNT];
  CHECK(vkCreateBuffer(options.device, &info, NULL, &buffer) == VK_SUCCESS);
  CHECK(vkAllocateMemory(options.device, &allocation, NULL, &memory) == VK_SUCCESS);
  CHECK(vkBindBufferMemory(options.device, buffer, memory, 0) == VK_SUCCESS);
  CHECK(vkMapMemory(options.device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&x) == VK_SUCCESS);
  for (int i = 0; i < COUNT; ++i)
    x[i] = (float)(i * 7 % 23 - 9);

  net_context *context;
  CHECK(net_create(&options, &context) == 0 && net_tier_of(context) == NET_TIER_PLAIN);
  CHECK(net_run(context, NULL, NULL) == NET_ERROR_ARGUMENT);
  VkDescriptorBufferInfo ports[] = {{buffer, 0, sizeof y}, {buffer, OUTPUT_OFFSET, sizeof y - 4}};
  CHECK(net_bind(context, ports) == NET_ERROR_ARGUMENT);
  ports[1].range = sizeof y;
  CHECK(net_bind(context, ports) == 0 && net_run(context, NULL, NULL) == 0);
  check_result(x, x + OUTPUT_OFFSET / sizeof *x);

  x[0] = 100;
  ports[1].buffer = VK_NULL_HANDLE;
  CHECK(net_bind(context, ports) == 0 && net_run(context, NULL, y) == 0);
  check_result(x, y);

  CHECK(net_save_cache(context, NULL, &options.cache_bytes) == 0 && options.cache_bytes > 0);
  void *saved = malloc(options.cache_bytes);
  CHECK(net_save_cache(context, saved, &options.cache_bytes) == 0);
  net_destroy(context);
  options.cache = saved;
  x[1] = 200;
  CHECK(net_create(&options, &context) == 0 && net_run(context, x, y) == 0);
  check_result(x, y);
  net_destroy(context);

  free(saved);
  vkDestroyBuffer(options.device, buffer, NULL);
  vkFreeMemory(options.device, memory, NULL);
  vkDestroyDevice(options.device, NULL);
  vkDestroyInstance(options.instance, NULL);
}

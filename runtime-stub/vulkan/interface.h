/* What the shaders may use. Every tier gives the same bytes. */
typedef enum net_tier {
  /* The fastest that the device has; on your own device, whose features only you know, plain. */
  NET_TIER_BEST,
  /* 32-bit integers: any Vulkan 1.1 device. */
  NET_TIER_PLAIN,
  /* Needs shaderIntegerDotProduct. */
  NET_TIER_DOTS,
  /* Also needs Vulkan 1.3, cooperativeMatrix with int8 tiles, shaderInt8, vulkanMemoryModel
   * and vulkanMemoryModelDeviceScope. */
  NET_TIER_MATRICES
} net_tier;

/* No Vulkan 1.1 device with a compute queue, or none of that name. */
#define NET_ERROR_NO_DEVICE 3
/* The device lacks the tier, or the model is beyond its limits. */
#define NET_ERROR_FEATURE 4
#define NET_ERROR_MEMORY 5
/* The device is lost. The context can only be destroyed. */
#define NET_ERROR_LOST 6
#define NET_ERROR_ARGUMENT 7
/* Any other failure of the driver. */
#define NET_ERROR_DRIVER 8

/* Zero is the default for each. */
typedef struct net_options {
  /* A part of the device's name, or its number from 0 on. By default, the most capable GPU. */
  const char *device_name;
  net_tier tier;
  /* To run on your own device, set all five. The queue is in use during each call. */
  VkInstance instance;
  VkPhysicalDevice physical_device;
  VkDevice device;
  VkQueue queue;
  uint32_t queue_family;
  /* From net_save_cache. The driver ignores a cache from another device. */
  const void *cache;
  size_t cache_bytes;
  /* For a library with a weights file: its bytes, which are needed only during net_create. */
  const void *weights;
} net_options;

/* The pipelines, the weights, the arena and the state, on one device. One thread uses it at a time.
 */
typedef struct net_context net_context;

/* `options` may be null. After an error, `*context` is null and nothing is left allocated. */
int net_create(const net_options *options, net_context **context);
void net_destroy(net_context *context);
const char *net_device_name(const net_context *context);
net_tier net_tier_of(const net_context *context);

/* Makes runs use buffers on the device: one entry for each input, and then each output. A run then
 * ignores that pointer. An entry with no buffer, or a null array, goes back to the pointer. A
 * buffer is for storage, at an offset that the device allows, and has the port's BYTES rounded up
 * to 4. */
int net_bind(net_context *context, const VkDescriptorBufferInfo *ports);

/* As vkGetPipelineCacheData: with null `data`, it gives the size. */
int net_save_cache(net_context *context, void *data, size_t *bytes);

/* Repeats the last run, and gives the time of each of NET_DISPATCHES. */
int net_profile(net_context *context, double *seconds);

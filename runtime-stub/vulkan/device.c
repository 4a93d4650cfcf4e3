/* Choosing a device, and finding its tier. */

#ifndef VK_KHR_cooperative_matrix
/* Headers before 1.3.255 lack these. */
#define VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR                          \
  ((VkStructureType)1000506000)
#define VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR ((VkStructureType)1000506001)
#define VK_COMPONENT_TYPE_SINT8_KHR 3
#define VK_COMPONENT_TYPE_SINT32_KHR 5
#define VK_SCOPE_SUBGROUP_KHR 3
typedef struct {
  VkStructureType sType;
  void *pNext;
  VkBool32 cooperativeMatrix, cooperativeMatrixRobustBufferAccess;
} VkPhysicalDeviceCooperativeMatrixFeaturesKHR;
typedef struct {
  VkStructureType sType;
  void *pNext;
  uint32_t MSize, NSize, KSize, AType, BType, CType, ResultType;
  VkBool32 saturatingAccumulation;
  uint32_t scope;
} VkCooperativeMatrixPropertiesKHR;
typedef VkResult(VKAPI_PTR *PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)(
    VkPhysicalDevice, uint32_t *, VkCooperativeMatrixPropertiesKHR *);
#endif

#define TRY(call)                                                                                  \
  do {                                                                                             \
    const int problem = (call);                                                                    \
    if (problem != 0)                                                                              \
      return problem;                                                                              \
  } while (0)
#define TRY_VULKAN(call) TRY(error_of(call))
#define COUNT(array) (sizeof(array) / sizeof *(array))

static const char dots_extension[] = "VK_KHR_shader_integer_dot_product",
                  matrices_extension[] = "VK_KHR_cooperative_matrix";

struct device {
  VkInstance instance;
  VkPhysicalDevice physical;
  VkDevice logical;
  VkQueue queue;
  uint32_t family, timestamp_bits;
  int is_ours;
  VkPhysicalDeviceProperties properties;
  net_tier tier;
  /* The rows, the columns and the depth of a cooperative matrix. */
  uint32_t matrix[3];
};

static int error_of(VkResult result) {
  switch (result) {
  case VK_SUCCESS:
    return 0;
  case VK_ERROR_OUT_OF_HOST_MEMORY:
  case VK_ERROR_OUT_OF_DEVICE_MEMORY:
  case VK_ERROR_OUT_OF_POOL_MEMORY:
  case VK_ERROR_MEMORY_MAP_FAILED:
  case VK_ERROR_TOO_MANY_OBJECTS:
    return NET_ERROR_MEMORY;
  case VK_ERROR_DEVICE_LOST:
    return NET_ERROR_LOST;
  case VK_ERROR_INCOMPATIBLE_DRIVER:
  case VK_ERROR_INITIALIZATION_FAILED:
    return NET_ERROR_NO_DEVICE;
  case VK_ERROR_EXTENSION_NOT_PRESENT:
  case VK_ERROR_FEATURE_NOT_PRESENT:
    return NET_ERROR_FEATURE;
  case VK_INCOMPLETE:
    return NET_ERROR_ARGUMENT;
  default:
    return NET_ERROR_DRIVER;
  }
}

/* Looks at one queue family, or with VK_QUEUE_FAMILY_IGNORED for the first that can compute. */
static int can_compute(struct device *device, uint32_t wanted) {
  VkQueueFamilyProperties families[32];
  uint32_t count = COUNT(families);
  vkGetPhysicalDeviceProperties(device->physical, &device->properties);
  vkGetPhysicalDeviceQueueFamilyProperties(device->physical, &count, families);
  for (uint32_t i = 0; i < count; ++i)
    if ((wanted == i || wanted == VK_QUEUE_FAMILY_IGNORED) &&
        (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT)) {
      device->family = i;
      device->timestamp_bits = families[i].timestampValidBits;
      return device->properties.apiVersion >= VK_API_VERSION_1_1;
    }
  return 0;
}

static int is_called(const struct device *device, uint32_t number, const char *name) {
  if (!name || !*name)
    return 1;
  if (name[strspn(name, "0123456789")] == '\0')
    return strtoul(name, NULL, 10) == number;
  return strstr(device->properties.deviceName, name) != NULL;
}

static int choose_physical_device(struct device *device, const char *name) {
  VkPhysicalDevice all[64];
  uint32_t count = COUNT(all);
  const VkResult listed = vkEnumeratePhysicalDevices(device->instance, &count, all);
  TRY_VULKAN(listed == VK_INCOMPLETE ? VK_SUCCESS : listed);
  struct device candidate = *device;
  int best = 0;
  for (uint32_t i = 0; i < count; ++i) {
    candidate.physical = all[i];
    if (!can_compute(&candidate, VK_QUEUE_FAMILY_IGNORED) || !is_called(&candidate, i, name))
      continue;
    const VkPhysicalDeviceType type = candidate.properties.deviceType;
    const int rank = type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 3
                     : type == VK_PHYSICAL_DEVICE_TYPE_CPU        ? 1
                                                                  : 2;
    if (rank > best) {
      best = rank;
      *device = candidate;
    }
  }
  return best > 0 ? 0 : NET_ERROR_NO_DEVICE;
}

static int find_extensions(const struct device *device, int *has_dots, int *has_matrices) {
  uint32_t count = 0;
  TRY_VULKAN(vkEnumerateDeviceExtensionProperties(device->physical, NULL, &count, NULL));
  VkExtensionProperties *all = (VkExtensionProperties *)calloc(count + 1, sizeof *all);
  if (!all)
    return NET_ERROR_MEMORY;
  const VkResult result = vkEnumerateDeviceExtensionProperties(device->physical, NULL, &count, all);
  for (uint32_t i = 0; result == VK_SUCCESS && i < count; ++i) {
    *has_dots |= strcmp(all[i].extensionName, dots_extension) == 0;
    *has_matrices |= strcmp(all[i].extensionName, matrices_extension) == 0;
  }
  free(all);
  return error_of(result);
}

/* The largest int8 tile that divides the shaders' blocks, whose subgroups must divide a workgroup.
 */
static int find_matrix(struct device *device) {
  VkPhysicalDeviceVulkan13Properties subgroups = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                            .pNext = &subgroups};
  vkGetPhysicalDeviceProperties2(device->physical, &properties);
  const PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR list =
      (PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)vkGetInstanceProcAddr(
          device->instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
  VkCooperativeMatrixPropertiesKHR tiles[96];
  uint32_t count = COUNT(tiles), largest = 0;
  for (uint32_t i = 0; i < count; ++i)
    tiles[i] = (VkCooperativeMatrixPropertiesKHR){
        .sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
  if (subgroups.maxSubgroupSize > GROUP_SIZE ||
      device->properties.limits.maxComputeSharedMemorySize < 32768 || !list ||
      list(device->physical, &count, tiles) < 0)
    return 0;
  for (const VkCooperativeMatrixPropertiesKHR *tile = tiles; tile < tiles + count; ++tile) {
    const uint32_t volume = tile->MSize * tile->NSize * tile->KSize;
    if (volume > largest && 16 % tile->MSize == 0 && 16 % tile->NSize == 0 && tile->NSize >= 4 &&
        32 % tile->KSize == 0 && tile->KSize >= 4 && tile->AType == VK_COMPONENT_TYPE_SINT8_KHR &&
        tile->BType == VK_COMPONENT_TYPE_SINT8_KHR && tile->CType == VK_COMPONENT_TYPE_SINT32_KHR &&
        tile->ResultType == VK_COMPONENT_TYPE_SINT32_KHR && !tile->saturatingAccumulation &&
        tile->scope == VK_SCOPE_SUBGROUP_KHR) {
      largest = volume;
      device->matrix[0] = tile->MSize, device->matrix[1] = tile->NSize,
      device->matrix[2] = tile->KSize;
    }
  }
  return largest > 0;
}

/* A chain of the features that the tiers need, in their order. */
struct features {
  VkPhysicalDeviceShaderIntegerDotProductFeatures dots;
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices;
  VkPhysicalDeviceVulkan12Features core;
};

static void *chain_features(struct features *features, net_tier tier) {
  *features = (struct features){
      {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES,
       .pNext = tier == NET_TIER_MATRICES ? &features->matrices : NULL,
       .shaderIntegerDotProduct = VK_TRUE},
      {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
       .pNext = &features->core,
       .cooperativeMatrix = VK_TRUE},
      {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
       .shaderInt8 = VK_TRUE,
       .vulkanMemoryModel = VK_TRUE,
       .vulkanMemoryModelDeviceScope = VK_TRUE}};
  return tier == NET_TIER_PLAIN ? NULL : &features->dots;
}

static int find_tier(struct device *device, net_tier wanted, int *needs_dots_extension) {
  const int is_recent = device->properties.apiVersion >= VK_API_VERSION_1_3;
  int has_dots = is_recent, has_matrices = 0;
  TRY(find_extensions(device, &has_dots, &has_matrices));
  *needs_dots_extension = !is_recent;
  net_tier tier = !has_dots                   ? NET_TIER_PLAIN
                  : has_matrices && is_recent ? NET_TIER_MATRICES
                                              : NET_TIER_DOTS;
  /* A software driver's matrices are slower than its dots. */
  const net_tier enough = device->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU
                              ? NET_TIER_DOTS
                              : NET_TIER_MATRICES;
  const net_tier limit = wanted == NET_TIER_BEST ? enough : wanted;
  tier = limit < tier ? limit : tier;
  struct features has;
  VkPhysicalDeviceFeatures2 query = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = chain_features(&has, tier)};
  vkGetPhysicalDeviceFeatures2(device->physical, &query);
  if (tier == NET_TIER_MATRICES &&
      !(has.matrices.cooperativeMatrix && has.core.shaderInt8 && has.core.vulkanMemoryModel &&
        has.core.vulkanMemoryModelDeviceScope && find_matrix(device)))
    tier = NET_TIER_DOTS;
  device->tier = has.dots.shaderIntegerDotProduct ? tier : NET_TIER_PLAIN;
  return wanted > device->tier ? NET_ERROR_FEATURE : 0;
}

static int adopt_device(struct device *device, const net_options *options) {
  int unused;
  *device = (struct device){.instance = options->instance,
                            .physical = options->physical_device,
                            .logical = options->device,
                            .queue = options->queue};
  if (!device->instance || !device->physical || !device->queue ||
      options->queue_family == VK_QUEUE_FAMILY_IGNORED)
    return NET_ERROR_ARGUMENT;
  if (!can_compute(device, options->queue_family))
    return NET_ERROR_NO_DEVICE;
  return find_tier(device, options->tier == NET_TIER_BEST ? NET_TIER_PLAIN : options->tier,
                   &unused);
}

static int open_device(struct device *device, const net_options *options) {
  if (options->device)
    return adopt_device(device, options);
  device->is_ours = 1;
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .pEngineName = "qcompile",
                                         .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo about = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                      .pApplicationInfo = &application};
  VkInstance instance;
  TRY_VULKAN(vkCreateInstance(&about, NULL, &instance));
  device->instance = instance;
  int needs_dots_extension;
  TRY(choose_physical_device(device, options->device_name));
  TRY(find_tier(device, options->tier, &needs_dots_extension));

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = device->family,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
  const char *const extension = device->tier == NET_TIER_MATRICES ? matrices_extension
                                : device->tier == NET_TIER_DOTS && needs_dots_extension
                                    ? dots_extension
                                    : NULL;
  struct features features;
  const VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                   .pNext = chain_features(&features, device->tier),
                                   .queueCreateInfoCount = 1,
                                   .pQueueCreateInfos = &queue,
                                   .enabledExtensionCount = extension != NULL,
                                   .ppEnabledExtensionNames = &extension};
  VkDevice logical;
  TRY_VULKAN(vkCreateDevice(device->physical, &info, NULL, &logical));
  device->logical = logical;
  vkGetDeviceQueue(logical, device->family, 0, &device->queue);
  return 0;
}

static void close_device(const struct device *device) {
  if (device->is_ours && device->logical)
    vkDestroyDevice(device->logical, NULL);
  if (device->is_ours && device->instance)
    vkDestroyInstance(device->instance, NULL);
}

/* What a context holds on its device. */

/* A failed call may leave anything in its result, so a handle is kept only after success. */
#define MAKE(handle, function, ...)                                                                \
  do {                                                                                             \
    const VkResult result = function(__VA_ARGS__, &(handle));                                      \
    if (result != VK_SUCCESS)                                                                      \
      return (handle) = VK_NULL_HANDLE, error_of(result);                                          \
  } while (0)

struct buffer {
  VkBuffer handle;
  VkDeviceMemory memory;
  /* Null unless the host sees it. */
  void *mapped;
};

struct pipeline {
  VkDescriptorSetLayout set_layout;
  VkPipelineLayout layout;
  VkShaderModule module;
  VkPipeline handle;
};

struct net_context {
  struct device device;
  int is_lost;
  /* The status's buffer holds the ports too, and `staging` is its image on the host. */
  struct buffer regions[FIRST_PORT], staging;
  /* For weights on their way in, and for watched layers on their way out. */
  struct buffer passage;
  VkDescriptorBufferInfo bound[COUNT(ports)];
  VkPipelineCache cache;
  struct pipeline pipelines[COUNT(shaders)];
  VkDescriptorPool set_pool;
  VkDescriptorSet sets[COUNT(dispatches)];
  VkCommandPool command_pool;
  /* The first holds a whole run at `recorded_size`, or nothing if that is 0. */
  VkCommandBuffer inference, errand;
  int32_t recorded_size, last_size;
  VkFence fence;
  VkQueryPool timestamps;
};

static int check_limits(const VkPhysicalDeviceLimits *limits) {
  for (size_t i = 0; i < COUNT(bindings); ++i)
    if (bindings[i].bytes > limits->maxStorageBufferRange)
      return NET_ERROR_FEATURE;
  return MOST_BINDINGS > limits->maxPerStageDescriptorStorageBuffers ||
                 MOST_BINDINGS > limits->maxDescriptorSetStorageBuffers
             ? NET_ERROR_FEATURE
             : 0;
}

static int make_buffer(const struct device *device, struct buffer *buffer, VkDeviceSize bytes,
                       int is_for_host) {
  const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                   .size = bytes,
                                   .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                            VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                            (is_for_host ? 0 : VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)};
  if (bytes == 0)
    return 0;
  MAKE(buffer->handle, vkCreateBuffer, device->logical, &info, NULL);
  VkMemoryRequirements needs;
  VkPhysicalDeviceMemoryProperties memory;
  vkGetBufferMemoryRequirements(device->logical, buffer->handle, &needs);
  vkGetPhysicalDeviceMemoryProperties(device->physical, &memory);
  const VkMemoryPropertyFlags needed =
      is_for_host ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : 0;
  const VkMemoryPropertyFlags liked =
      is_for_host ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  VkMemoryAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                     .allocationSize = needs.size,
                                     .memoryTypeIndex = UINT32_MAX};
  /* Types come in the driver's order of preference. */
  for (int is_picky = 0; is_picky < 2; ++is_picky)
    for (uint32_t i = memory.memoryTypeCount; i-- > 0;) {
      const VkMemoryPropertyFlags flags = needed | (is_picky ? liked : 0);
      if ((needs.memoryTypeBits >> i & 1) &&
          (memory.memoryTypes[i].propertyFlags & flags) == flags &&
          needs.size <= memory.memoryHeaps[memory.memoryTypes[i].heapIndex].size)
        allocation.memoryTypeIndex = i;
    }
  if (allocation.memoryTypeIndex == UINT32_MAX)
    return NET_ERROR_MEMORY;
  MAKE(buffer->memory, vkAllocateMemory, device->logical, &allocation, NULL);
  TRY_VULKAN(vkBindBufferMemory(device->logical, buffer->handle, buffer->memory, 0));
  return is_for_host ? error_of(vkMapMemory(device->logical, buffer->memory, 0, VK_WHOLE_SIZE, 0,
                                            &buffer->mapped))
                     : 0;
}

static void free_buffer(VkDevice device, struct buffer *buffer) {
  vkDestroyBuffer(device, buffer->handle, NULL);
  vkFreeMemory(device, buffer->memory, NULL);
  memset(buffer, 0, sizeof *buffer);
}

static int make_pipeline(net_context *context, const struct shader *shader,
                         struct pipeline *pipeline) {
  const VkDevice device = context->device.logical;
  VkDescriptorSetLayoutBinding slots[MOST_BINDINGS];
  for (uint32_t i = 0; i < shader->bindings; ++i)
    slots[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                              VK_SHADER_STAGE_COMPUTE_BIT, NULL};
  const VkDescriptorSetLayoutCreateInfo set = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = shader->bindings,
      .pBindings = slots};
  MAKE(pipeline->set_layout, vkCreateDescriptorSetLayout, device, &set, NULL);
  const VkPushConstantRange size = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(int32_t)};
  const VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                             .setLayoutCount = 1,
                                             .pSetLayouts = &pipeline->set_layout,
                                             .pushConstantRangeCount = 1,
                                             .pPushConstantRanges = &size};
  MAKE(pipeline->layout, vkCreatePipelineLayout, device, &layout, NULL);

  int tier = (int)context->device.tier - NET_TIER_PLAIN;
  while (!shader->code[tier])
    --tier;
  const VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                         .codeSize = shader->bytes[tier],
                                         .pCode = shader->code[tier]};
  MAKE(pipeline->module, vkCreateShaderModule, device, &code, NULL);
  static const VkSpecializationMapEntry entries[] = {{0, 0, 4}, {1, 4, 4}, {2, 8, 4}};
  const VkSpecializationInfo matrix = {COUNT(entries), entries, sizeof context->device.matrix,
                                       context->device.matrix};
  const VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = pipeline->module,
                .pName = "main",
                .pSpecializationInfo = tier == TIERS - 1 ? &matrix : NULL},
      .layout = pipeline->layout};
  MAKE(pipeline->handle, vkCreateComputePipelines, device, context->cache, 1, &info, NULL);
  return 0;
}

static VkDescriptorBufferInfo place_of(const net_context *context, const struct binding *binding) {
  if (binding->region < FIRST_PORT)
    return (VkDescriptorBufferInfo){context->regions[binding->region].handle, binding->offset,
                                    binding->bytes};
  const VkDescriptorBufferInfo *bound = &context->bound[binding->region - FIRST_PORT];
  if (bound->buffer)
    return (VkDescriptorBufferInfo){bound->buffer, bound->offset, binding->bytes};
  return (VkDescriptorBufferInfo){context->regions[STATUS].handle,
                                  ports[binding->region - FIRST_PORT].offset, binding->bytes};
}

/* All of them, or only those of the ports. */
static void write_descriptors(net_context *context, uint32_t first_region) {
  for (size_t i = 0; i < COUNT(dispatches); ++i)
    for (uint32_t slot = 0; slot < shaders[dispatches[i].shader].bindings; ++slot) {
      const struct binding *binding = &bindings[dispatches[i].first_binding + slot];
      const VkDescriptorBufferInfo place = place_of(context, binding);
      const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                          .dstSet = context->sets[i],
                                          .dstBinding = slot,
                                          .descriptorCount = 1,
                                          .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                          .pBufferInfo = &place};
      if (binding->region >= first_region)
        vkUpdateDescriptorSets(context->device.logical, 1, &write, 0, NULL);
    }
  context->recorded_size = 0;
}

static int make_descriptors(net_context *context) {
  const VkDescriptorPoolSize slots = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, COUNT(bindings)};
  const VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                           .maxSets = COUNT(dispatches),
                                           .poolSizeCount = 1,
                                           .pPoolSizes = &slots};
  MAKE(context->set_pool, vkCreateDescriptorPool, context->device.logical, &pool, NULL);
  for (size_t i = 0; i < COUNT(dispatches); ++i) {
    const VkDescriptorSetAllocateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = context->set_pool,
        .descriptorSetCount = 1,
        .pSetLayouts = &context->pipelines[dispatches[i].shader].set_layout};
    MAKE(context->sets[i], vkAllocateDescriptorSets, context->device.logical, &set);
  }
  write_descriptors(context, 0);
  return 0;
}

static int make_resources(net_context *context, const net_options *options) {
  const VkDevice device = context->device.logical;
  TRY(check_limits(&context->device.properties.limits));
  for (int region = 0; region < FIRST_PORT; ++region)
    TRY(make_buffer(&context->device, &context->regions[region], region_bytes[region], 0));
  TRY(make_buffer(&context->device, &context->staging, region_bytes[STATUS], 1));

  const VkPipelineCacheCreateInfo cache = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                           .initialDataSize =
                                               options->cache ? options->cache_bytes : 0,
                                           .pInitialData = options->cache};
  MAKE(context->cache, vkCreatePipelineCache, device, &cache, NULL);
  for (size_t i = 0; i < COUNT(shaders); ++i)
    TRY(make_pipeline(context, &shaders[i], &context->pipelines[i]));
  TRY(make_descriptors(context));

  const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                        .queueFamilyIndex = context->device.family};
  MAKE(context->command_pool, vkCreateCommandPool, device, &pool, NULL);
  const VkCommandBufferAllocateInfo commands = {.sType =
                                                    VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                .commandPool = context->command_pool,
                                                .commandBufferCount = 1};
  MAKE(context->inference, vkAllocateCommandBuffers, device, &commands);
  MAKE(context->errand, vkAllocateCommandBuffers, device, &commands);
  const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  MAKE(context->fence, vkCreateFence, device, &fence, NULL);
  return 0;
}

static void free_resources(net_context *context) {
  const VkDevice device = context->device.logical;
  vkDestroyQueryPool(device, context->timestamps, NULL);
  vkDestroyFence(device, context->fence, NULL);
  vkDestroyCommandPool(device, context->command_pool, NULL);
  vkDestroyDescriptorPool(device, context->set_pool, NULL);
  for (struct pipeline *pipeline = context->pipelines;
       pipeline < context->pipelines + COUNT(shaders); ++pipeline) {
    vkDestroyPipeline(device, pipeline->handle, NULL);
    vkDestroyShaderModule(device, pipeline->module, NULL);
    vkDestroyPipelineLayout(device, pipeline->layout, NULL);
    vkDestroyDescriptorSetLayout(device, pipeline->set_layout, NULL);
  }
  vkDestroyPipelineCache(device, context->cache, NULL);
  for (int region = 0; region < FIRST_PORT; ++region)
    free_buffer(device, &context->regions[region]);
  free_buffer(device, &context->staging);
  free_buffer(device, &context->passage);
}

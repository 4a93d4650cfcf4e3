/* The functions that every model has. */

static int start(net_context *context, const net_options *options) {
  const void *const weights = WEIGHTS_OF(options);
  if (!weights || (unsigned)options->tier > NET_TIER_MATRICES)
    return NET_ERROR_ARGUMENT;
  TRY(open_device(&context->device, options));
  TRY(make_resources(context, options));
  TRY(upload_weights(context, (const uint8_t *)weights));
  return start_afresh(context);
}

int net_create(const net_options *options, net_context **context) {
  const net_options defaults = {.tier = NET_TIER_BEST};
  *context = (net_context *)calloc(1, sizeof **context);
  const int problem = *context ? start(*context, options ? options : &defaults) : NET_ERROR_MEMORY;
  if (problem != 0) {
    net_destroy(*context);
    *context = NULL;
  }
  return problem;
}

void net_destroy(net_context *context) {
  if (!context)
    return;
  if (context->device.logical)
    free_resources(context);
  close_device(&context->device);
  free(context);
}

const char *net_device_name(const net_context *context) {
  return context->device.properties.deviceName;
}

net_tier net_tier_of(const net_context *context) { return context->device.tier; }

int net_bind(net_context *context, const VkDescriptorBufferInfo *wanted) {
  const VkDeviceSize alignment = context->device.properties.limits.minStorageBufferOffsetAlignment;
  for (size_t i = 0; wanted && i < COUNT(ports); ++i)
    if (wanted[i].buffer &&
        (wanted[i].offset % alignment != 0 || wanted[i].range < (ports[i].bytes + 3) / 4 * 4))
      return NET_ERROR_ARGUMENT;
  for (size_t i = 0; i < COUNT(ports); ++i)
    context->bound[i] = wanted ? wanted[i] : (VkDescriptorBufferInfo){VK_NULL_HANDLE, 0, 0};
  write_descriptors(context, FIRST_PORT);
  return 0;
}

int net_save_cache(net_context *context, void *data, size_t *bytes) {
  return error_of(vkGetPipelineCacheData(context->device.logical, context->cache, bytes, data));
}

int net_profile(net_context *context, double *seconds) {
  const struct device *device = &context->device;
  const VkCommandBuffer commands = context->errand;
  const VkQueryPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                      .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                      .queryCount = NET_DISPATCHES + 1};
  if (context->last_size == 0 || device->timestamp_bits == 0)
    return device->timestamp_bits == 0 ? NET_ERROR_FEATURE : NET_ERROR_ARGUMENT;
  if (!context->timestamps)
    MAKE(context->timestamps, vkCreateQueryPool, device->logical, &pool, NULL);
  TRY(begin_commands(context, commands));
  vkCmdResetQueryPool(commands, context->timestamps, 0, pool.queryCount);
  add_inputs(context, commands, context->last_size);
  for (uint32_t i = 0; i < pool.queryCount; ++i) {
    if (i > 0)
      add_dispatch(context, commands, i - 1, context->last_size);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, context->timestamps, i);
    add_barrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
  }
  TRY(finish_errand(context));
  for (uint32_t i = 0; i < NET_DISPATCHES; ++i) {
    uint64_t ticks[2];
    TRY_VULKAN(vkGetQueryPoolResults(device->logical, context->timestamps, i, 2, sizeof ticks,
                                     ticks, sizeof *ticks,
                                     VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
    const uint64_t elapsed = (ticks[1] - ticks[0]) & (UINT64_MAX >> (64 - device->timestamp_bits));
    seconds[i] = 1e-9 * (double)device->properties.limits.timestampPeriod * (double)elapsed;
  }
  return 0;
}

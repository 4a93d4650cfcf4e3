/* Recording and submitting. Each call returns once its commands are done. */

static void add_barrier(VkCommandBuffer commands, VkPipelineStageFlags before,
                        VkPipelineStageFlags after) {
  const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                   VK_ACCESS_MEMORY_WRITE_BIT,
                                   VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(commands, before, after, 0, 1, &barrier, 0, NULL, 0, NULL);
}

/* The barriers at both ends order our commands with all others on the queue. */
static int begin_commands(const net_context *context, VkCommandBuffer commands) {
  const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  if (context->is_lost)
    return NET_ERROR_LOST;
  TRY_VULKAN(vkBeginCommandBuffer(commands, &info));
  add_barrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
              VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
  return 0;
}

static int end_commands(VkCommandBuffer commands) {
  add_barrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
              VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT);
  return error_of(vkEndCommandBuffer(commands));
}

static int submit(net_context *context, VkCommandBuffer commands) {
  const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .commandBufferCount = 1,
                             .pCommandBuffers = &commands};
  if (context->is_lost)
    return NET_ERROR_LOST;
  TRY_VULKAN(vkResetFences(context->device.logical, 1, &context->fence));
  VkResult result = vkQueueSubmit(context->device.queue, 1, &info, context->fence);
  /* The commands must not outlive this call, even if the wait fails. */
  if (result == VK_SUCCESS && vkWaitForFences(context->device.logical, 1, &context->fence, VK_TRUE,
                                              UINT64_MAX) != VK_SUCCESS)
    result =
        vkQueueWaitIdle(context->device.queue) == VK_SUCCESS ? VK_SUCCESS : VK_ERROR_DEVICE_LOST;
  context->is_lost = result == VK_ERROR_DEVICE_LOST;
  return error_of(result);
}

static int finish_errand(net_context *context) {
  TRY(end_commands(context->errand));
  return submit(context, context->errand);
}

static void add_copy(VkCommandBuffer commands, VkBuffer to, VkDeviceSize to_offset, VkBuffer from,
                     VkDeviceSize from_offset, VkDeviceSize bytes) {
  const VkBufferCopy copy = {from_offset, to_offset, bytes};
  vkCmdCopyBuffer(commands, from, to, 1, &copy);
}

static int upload_weights(net_context *context, const uint8_t *weights) {
  const VkDeviceSize all = region_bytes[WEIGHTS], chunk = all < 16 << 20 ? all : 16 << 20;
  TRY(make_buffer(&context->device, &context->passage, chunk, 1));
  for (VkDeviceSize done = 0; done < all; done += chunk) {
    const VkDeviceSize bytes = all - done < chunk ? all - done : chunk;
    memcpy(context->passage.mapped, weights + done, (size_t)bytes);
    TRY(begin_commands(context, context->errand));
    add_copy(context->errand, context->regions[WEIGHTS].handle, done, context->passage.handle, 0,
             bytes);
    TRY(finish_errand(context));
  }
  free_buffer(context->device.logical, &context->passage);
  return 0;
}

static int start_afresh(net_context *context) {
  TRY(begin_commands(context, context->errand));
  for (const struct state *state = states; state->bytes > 0; ++state)
    if (state->source < 0)
      vkCmdFillBuffer(context->errand, context->regions[STATE].handle, state->offset, state->bytes,
                      state->word);
    else
      add_copy(context->errand, context->regions[STATE].handle, state->offset,
               context->regions[WEIGHTS].handle, (VkDeviceSize)state->source, state->bytes);
  return finish_errand(context);
}

static size_t bytes_at(uint32_t bytes, uint32_t step, int32_t size) {
  return step ? step * (size_t)size : bytes;
}

static void add_inputs(const net_context *context, VkCommandBuffer commands, int32_t size) {
  const VkBuffer own = context->regions[STATUS].handle;
  vkCmdFillBuffer(commands, own, 0, sizeof(int32_t), 0);
  for (int i = 0; i < NET_INPUT_COUNT; ++i)
    if (!context->bound[i].buffer)
      add_copy(commands, own, ports[i].offset, context->staging.handle, ports[i].offset,
               bytes_at(ports[i].bytes, ports[i].step, size));
  add_barrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
}

static void add_outputs(const net_context *context, VkCommandBuffer commands, int32_t size) {
  const VkBuffer own = context->regions[STATUS].handle;
  add_barrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT);
  add_copy(commands, context->staging.handle, 0, own, 0, sizeof(int32_t));
  for (size_t i = NET_INPUT_COUNT; i < COUNT(ports); ++i)
    if (!context->bound[i].buffer)
      add_copy(commands, context->staging.handle, ports[i].offset, own, ports[i].offset,
               bytes_at(ports[i].bytes, ports[i].step, size));
}

static void add_dispatch(const net_context *context, VkCommandBuffer commands, size_t index,
                         int32_t size) {
  const struct dispatch *dispatch = &dispatches[index];
  const struct pipeline *pipeline = &context->pipelines[dispatch->shader];
  const uint32_t steps =
      dispatch->per_size ? ((uint32_t)size * dispatch->per_size - 1) / dispatch->divisor + 1 : 1;
  const uint32_t groups = (steps * dispatch->factor - 1) / dispatch->per_group + 1;
  const uint32_t rows =
      (groups - 1) / context->device.properties.limits.maxComputeWorkGroupCount[0] + 1;
  if (dispatch->waits)
    add_barrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout, 0, 1,
                          &context->sets[index], 0, NULL);
  vkCmdPushConstants(commands, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof size,
                     &size);
  vkCmdDispatch(commands, (groups - 1) / rows + 1, rows, 1);
}

#ifdef NET_LAYER_HOOK
/* Each dispatch is submitted alone, and its result fetched. */
static int run_dispatches(net_context *context, int32_t size) {
  const VkCommandBuffer commands = context->errand;
  for (size_t i = 0; i < COUNT(dispatches); ++i) {
    const VkDescriptorBufferInfo result = place_of(context, &bindings[dispatches[i].first_binding]);
    const size_t bytes = bytes_at(dispatches[i].bytes, dispatches[i].step, size);
    free_buffer(context->device.logical, &context->passage);
    TRY(make_buffer(&context->device, &context->passage, bytes, 1));
    TRY(begin_commands(context, commands));
    if (i == 0)
      add_inputs(context, commands, size);
    add_dispatch(context, commands, i, size);
    add_outputs(context, commands, size);
    add_copy(commands, context->passage.handle, 0, result.buffer, result.offset, bytes);
    TRY(finish_errand(context));
    TRY(*(const int32_t *)context->staging.mapped);
    net_layer_done((int)i, context->passage.mapped, (int32_t)bytes);
  }
  return 0;
}
#else
static int run_dispatches(net_context *context, int32_t size) {
  if (context->recorded_size != size) {
    context->recorded_size = 0;
    TRY(begin_commands(context, context->inference));
    add_inputs(context, context->inference, size);
    for (size_t i = 0; i < COUNT(dispatches); ++i)
      add_dispatch(context, context->inference, i, size);
    add_outputs(context, context->inference, size);
    TRY(end_commands(context->inference));
    context->recorded_size = size;
  }
  TRY(submit(context, context->inference));
  return *(const int32_t *)context->staging.mapped;
}
#endif

static int infer(net_context *context, int32_t size, const void *const *inputs,
                 void *const *outputs) {
  char *const staged = (char *)context->staging.mapped;
  for (size_t i = 0; i < COUNT(ports); ++i)
    if (!context->bound[i].buffer &&
        !(i < NET_INPUT_COUNT ? inputs[i] : outputs[i - NET_INPUT_COUNT]))
      return NET_ERROR_ARGUMENT;
  for (size_t i = 0; i < NET_INPUT_COUNT; ++i)
    if (!context->bound[i].buffer)
      memcpy(staged + ports[i].offset, inputs[i], bytes_at(ports[i].bytes, ports[i].step, size));
  context->last_size = size;
  TRY(run_dispatches(context, size));
  for (size_t i = NET_INPUT_COUNT; i < COUNT(ports); ++i)
    if (!context->bound[i].buffer)
      memcpy(outputs[i - NET_INPUT_COUNT], staged + ports[i].offset,
             bytes_at(ports[i].bytes, ports[i].step, size));
  return 0;
}

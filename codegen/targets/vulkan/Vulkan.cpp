#include "codegen/targets/Target.h"

namespace qc {

// Four lanes of bytes are one word, which is the least that any device can store.
Target vulkanTarget() {
  return {
      .name = "vulkan",
      .description = "a GPU with Vulkan 1.1 or later",
      .caveat = "It has run on the lavapipe software driver only.",
      .lanes = 4,
      // Every device allows 128 invocations, and most have subgroups that divide 64.
      .groupSize = 64,
      .dot = {},
      .floatDot = plainDot(10),
      // The coarsest that a device may ask of a descriptor's offset.
      .alignment = 256,
      .headers = {},
  };
}

} // namespace qc

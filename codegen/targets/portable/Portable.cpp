#include "codegen/targets/Target.h"

namespace qc {

Target portableTarget() {
  return {
      .name = "c",
      .description = "any little-endian CPU, in portable C99",
      .dot = plainDot(10),
      .depthwiseDot = plainDot(6),
      .floatDot = plainDot(10),
      .nearBytes = 1024,
      .farBytes = 1024,
      .timeForRam = 0.05,
      .stackMargin = 208,
      .headers = {"scalar.h"},
  };
}

} // namespace qc

#include "compiler/Model.h"

#include <fmt/format.h>

namespace qc {

Port Port::atSize(int64_t size) const {
  Port fixed = *this;
  if (sizedAxis)
    fixed.shape[*sizedAxis] = size;
  fixed.sizedAxis.reset();
  return fixed;
}

std::string Port::describe() const {
  auto extents = llvm::map_to_vector(shape, [](int64_t extent) { return std::to_string(extent); });
  if (sizedAxis)
    extents[*sizedAxis].insert(0, "up to ");
  return fmt::format("{}[{}]", facts(type).name.data(), fmt::join(extents, ", "));
}

int64_t Model::sizeOfRun(const Sample &sample) const {
  for (auto [port, tensor] : llvm::zip_equal(inputs, sample))
    if (port.sizedAxis)
      return tensor.shape()[*port.sizedAxis];
  return 0;
}

} // namespace qc

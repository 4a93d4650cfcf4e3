#pragma once

#include "support/Tensor.h"

namespace qc {

/// What to do with a picture of another size than the input's.
enum class Resize : uint8_t { Stretch, Crop, None };

bool isPicture(llvm::StringRef contents);

/// A PNG, JPEG or BMP as uint8 pixels, arranged in `shape`: channels first or last, grey or RGB(A).
/// Also gives the axis of the channels, or -1 if the shape has none.
std::pair<Tensor, int64_t> parsePicture(llvm::StringRef contents, llvm::ArrayRef<int64_t> shape,
                                        Resize resize);

} // namespace qc

#pragma once

#include "compiler/package/Library.h"

namespace qc {

/// Fills in the library's layers and placements, from its function once memory is planned.
void gatherFacts(Library &library, mlir::func::FuncOp planned);

} // namespace qc

#pragma once

#include "support/Tensor.h"

namespace qc {

/// The numbers of a table, as float64 rows by columns. Lines of text above them are headings.
Tensor parseCsv(llvm::StringRef text);

} // namespace qc

#pragma once

#include "compiler/Model.h"
#include "support/Files.h"

namespace qc {

/// One array for each output, in order.
void writeNpz(const Path &path, llvm::ArrayRef<Sample> results, bool withSampleAxis);

/// One class name a line. Fails unless some output has an axis of that many.
std::vector<std::string> readLabels(const Path &path, const Model &model);

/// The outputs for a person: the top classes of those that `labels` fits, and the others' values.
std::string describeOutputs(const Model &model, llvm::ArrayRef<Sample> results,
                            llvm::ArrayRef<std::string> labels);

} // namespace qc

#pragma once

#include "support/Error.h"

#include <mlir/IR/Diagnostics.h>

namespace qc {

/// Collects MLIR's errors for as long as it lives, so that they can be thrown outside MLIR's
/// frames.
class Diagnostics {
public:
  explicit Diagnostics(mlir::MLIRContext *context);

  /// The latest error alone.
  const std::string &latest() const { return message; }
  /// Every error, each after its node's name or its line.
  const std::string &withLocations() const { return located; }

private:
  std::string message;
  std::string located;
  mlir::ScopedDiagnosticHandler handler;
};

} // namespace qc

#include "compiler/Diagnostics.h"

#include "dialects/graph/Graph.h"

namespace qc {

Diagnostics::Diagnostics(mlir::MLIRContext *context)
    : handler(context, [this](mlir::Diagnostic &diagnostic) {
        message = diagnostic.str();
        std::string node = graph::nodeName(diagnostic.getLocation());
        located += (located.empty() ? "" : "\n") + (node.empty() ? "" : node + ": ") + message;
        return mlir::success();
      }) {}

} // namespace qc

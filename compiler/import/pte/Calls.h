#pragma once

#include "compiler/import/aten/Operators.h"
#include "compiler/import/pte/Container.h"

namespace qc::pte {

/// An argument that is known by its position alone.
struct Positional {
  /// Empty for None.
  std::optional<aten::Argument> value = {};
  bool isBool = false;
};

/// One call, by a kernel instruction or inside a Vulkan delegate.
struct Invocation {
  /// As in `aten.add` and `Scalar_out`.
  std::string name;
  std::string overload;
  std::vector<Positional> arguments = {};
  /// Their shapes are bounds.
  std::vector<Declared> results = {};
  bool isChannelsLast = false;
};

struct Outcome {
  Values results;
  /// By the position of an argument that the call writes to.
  std::map<size_t, mlir::Value> changed = {};
};

Outcome invoke(GraphBuilder &g, const ImportOptions &options, const Invocation &call);
/// For the operators on sizes and positions, whose result is a number. Empty for any other.
std::optional<aten::Argument> computeNumber(GraphBuilder &g, const Invocation &call);
/// Whether the call reads an argument. Those after its signature include scratch memory.
bool reads(const ImportOptions &options, const Invocation &call, size_t position);
/// The names of an operator's leading arguments.
llvm::SmallVector<llvm::StringRef> signatureOf(llvm::StringRef name, llvm::StringRef overload);

/// What a delegate's graph has to work with.
struct DelegateContext {
  GraphBuilder &g;
  const ImportOptions &options;
  const Blob &blob;
  /// Reads one of the call's arguments.
  llvm::function_ref<Positional(size_t)> argument;
};

/// Each gives the outputs, by their places among the call's arguments.
std::map<size_t, mlir::Value> importXnnpack(const DelegateContext &context);
std::map<size_t, mlir::Value> importVulkan(const DelegateContext &context, size_t arguments);

} // namespace qc::pte

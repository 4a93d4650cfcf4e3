#pragma once

#include "compiler/import/Refusals.h"
#include "compiler/import/aten/Operators.h"
#include "compiler/import/pt2/Symbols.h"

#include <set>

namespace qc::pt2 {

/// What a model's graph shares with the graphs inside it.
struct Program {
  const Archive &archive;
  const Symbols &symbols;
  GraphBuilder &g;
  const ImportOptions &options;
  Refusals refusals = {};
  int depth = 0;
};

/// Builds the nodes of one graph, and knows what each of its names stands for.
class Nodes {
public:
  Nodes(Program &program, const Json &graph) : program(program), g(program.g), graph(graph) {}

  void bind(const std::string &name, mlir::Value value);
  /// A weight loads on first use, since a quantized file also keeps the float ones.
  void bindStored(const std::string &name, const std::string &inArchive) {
    stored[name] = inArchive;
  }
  void build();

  /// At the size's bound.
  Declared declared(const std::string &name) const;
  mlir::Value valueOf(const std::string &name);
  /// The graph's inputs that some node changes in place, whole or through a view.
  std::set<std::string> changedInPlace() const;

private:
  /// Views share a storage. An in-place operator leaves the other views of it out of date.
  struct Named {
    /// Null for a tensor with no elements.
    mlir::Value value;
    std::string storage;
    int version = 0;
  };
  struct Call;

  bool makesCopy(const Json &node, llvm::StringRef name, const Call &call) const;
  Call callOf(const Json &node) const;
  bool isEmpty(const std::string &name) const;
  std::optional<aten::Argument> parseArgument(const Json &argument);
  aten::Argument integerOf(const Json &symbolic);
  aten::Argument computeInteger(const Json &node, const std::string &name);
  mlir::Value conformed(mlir::Value value, const std::string &name, bool mayBeNarrower);
  void define(const Call &call, const std::string &name, mlir::Value value);
  void readInnerTensor(const Json &inputs, const std::string &result);
  /// `operands` names what the inner graph takes.
  Values inlineGraph(const Json &inner, llvm::ArrayRef<std::string> operands);
  Values buildConditional(const Json &inputs);
  aten::Call argumentsOf(const Json &inputs, const std::string &result);
  void callUsers(const Json &inputs, const Call &call, llvm::StringRef function);
  void buildFunctional(const Json &inputs, const Call &call);
  void buildCall(const Json &node, const Call &call);

  Program &program;
  GraphBuilder &g;
  const Json &graph;
  std::map<std::string, std::string> stored;
  std::map<std::string, Named> tensors;
  std::map<std::string, int> versions;
  /// The names that share each storage.
  std::map<std::string, std::vector<std::string>> views;
  /// Sizes and positions: a number, a tensor, or as text the reason why we cannot compute it.
  std::map<std::string, aten::Argument> integers;
};

} // namespace qc::pt2

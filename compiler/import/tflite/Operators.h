#pragma once

#include "compiler/import/OperatorTable.h"
#include "compiler/import/compose/FixedPoint.h"
#include "compiler/import/tflite/Tensors.h"

#include <flatbuffers/flexbuffers.h>

namespace qc::tflite {

using namespace compose;

/// What the subgraphs of a file share.
struct Program {
  std::function<Values(int64_t subgraph, const Values &inputs)> run;
  /// By the variable tensor or the operator that owns it, and a number.
  std::map<std::pair<const void *, int64_t>, mlir::Value> states = {};
  /// The names of resource variables, in the order of their numbers.
  std::vector<std::string> resources = {};
  /// While the subgraph runs that gives them their first values.
  bool isInitializing = false;
};

/// One operator of the file.
class Node {
public:
  Node(GraphBuilder &g, Program &program, Tensors &tensors, const OperatorEntry &entry)
      : g(g), program(program), inputs(toIntegers(entry.inputs())),
        outputs(toIntegers(entry.outputs())), tensors(tensors), entry(entry) {}

  bool has(size_t i) const { return i < inputs.size() && inputs[i] >= 0; }
  Operand input(size_t i = 0) const { return tensors[tensorAt(inputs, i)]; }
  Operand output(size_t i = 0) const { return tensors[tensorAt(outputs, i)]; }
  bool isEmpty(size_t i) const {
    return input(i).isShapeFixed() && llvm::is_contained(input(i).declared().shape, 0);
  }
  mlir::Value value(size_t i = 0) const;
  Values values() const;
  Tensor constant(size_t i, llvm::StringRef what) const {
    return tensors.elementsOf(tensorAt(inputs, i), what);
  }
  /// A constant operand of sizes, axes or positions.
  Shape integers(size_t i, llvm::StringRef what) const;
  int64_t integer(size_t i, llvm::StringRef what) const;

  /// An operand's codes less its zero point, or its plain numbers.
  Expr centred(size_t i = 0) const;
  /// The numbers that an operand stands for, and the output that stands for such numbers.
  Expr real(size_t i = 0) const;
  mlir::Value fromReal(mlir::Value x, Activation activation = Activation::NONE) const;
  /// From integers to the output's codes.
  mlir::Value rescaled(mlir::Value x, const Rescaling &how,
                       Activation activation = Activation::NONE) const;
  Codes codes(Activation activation = Activation::NONE) const;
  /// Applies a fused activation to plain numbers, or to codes that have the output's scale.
  mlir::Value activate(mlir::Value x, Activation activation) const;

  /// Gives a variable operand its next value.
  void assign(size_t i, mlir::Value value) const;
  /// What the operator keeps between runs, to read and to replace.
  mlir::Value &state(int64_t number, const Tensor &initial) const;

  bool hasOptions() const { return entry.options() != nullptr; }
  template <typename T>
  const T &options() const {
    if (entry.options_type() != OptionsTraits<T>::enum_value || !entry.options())
      fail("the file is damaged: the operator's options are missing");
    return *static_cast<const T *>(entry.options());
  }
  /// Converters leave out options that hold only defaults.
  template <typename T, typename Field>
  Field option(Field (T::*field)() const) const {
    return hasOptions() ? (options<T>().*field)() : Field();
  }
  llvm::StringRef customOptions() const { return toBytes(entry.custom_options()); }
  double customOption(const char *name, std::optional<double> otherwise = {}) const;
  int64_t customInteger(const char *name, int64_t least = 0,
                        int64_t greatest = maxTensorElements) const;

  GraphBuilder &g;
  Program &program;
  const Shape inputs;
  const Shape outputs;

private:
  static int64_t tensorAt(llvm::ArrayRef<int64_t> list, size_t i);
  mlir::Value &stateOf(const void *owner, int64_t number, llvm::StringRef name,
                       const Tensor &initial) const;
  mlir::Value &variable(size_t i) const;

  Tensors &tensors;
  const OperatorEntry &entry;
};

struct Operator {
  using Results = Values;
  std::function<Values(const Node &)> build;
};

/// By the name of a builtin, or of a custom operator.
using Table = OperatorTable<Operator>;
const Table &operators();

/// For ADD_N and CUMSUM, where TFLite Micro takes off one zero point too many.
mlir::Value rescaledTotal(const Node &n, Expr centred);

/// A function of reals. On int16, LiteRT interpolates between samples of it.
mlir::Value applied(const Node &n, llvm::function_ref<Expr(Expr)> function,
                    llvm::function_ref<float(float)> sample);

void addActivationOperators(Table &table);
void addArithmeticOperators(Table &table);
void addControlOperators(Table &table);
void addDetectionOperators(Table &table);
void addProductOperators(Table &table);
void addRecurrentOperators(Table &table);
void addReductionOperators(Table &table);
void addShapeOperators(Table &table);
void addSignalOperators(Table &table);
void addFilterBankOperators(Table &table);
void addWindowOperators(Table &table);

} // namespace qc::tflite

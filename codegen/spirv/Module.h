#pragma once

#include "codegen/spirv/Shader.h"
#include "codegen/spirv/Term.h"

namespace qc::shader {

/// A shader that is being built: its globals, and the control flow of its one function.
class Module : public mlir::ImplicitLocOpBuilder {
public:
  using Terms = llvm::SmallVector<Term>;

  Module(mlir::MLIRContext *context, Tier tier);

  const Tier tier;

  Term term(mlir::Value value) { return {*this, value}; }
  Term integer(int64_t number) {
    return Term::constant(*this, getI32Type(), static_cast<double>(number));
  }
  spirv::GlobalVariableOp addGlobal(mlir::Type type, spirv::StorageClass storage);
  Term builtIn(spirv::BuiltIn kind, mlir::Type type);
  /// Specialization constant 0, 1 or 2, and what stands for it in a type.
  Term matrixSize(int which);
  static uint32_t matrixSizeInType(int which) { return 1001 + which; }

  Terms loop(Term begin, Term end, Term step, const Terms &initial,
             llvm::function_ref<Terms(Term, Terms)> body);
  void when(Term condition, llvm::function_ref<void()> body);
  void barrier();

  std::vector<uint32_t> serialize(int64_t groupSize);

private:
  mlir::Value variable(Term initial);

  mlir::OwningOpRef<spirv::ModuleOp> module;
  spirv::FuncOp function;
  llvm::SmallVector<spirv::GlobalVariableOp> globals;
  llvm::DenseMap<spirv::BuiltIn, spirv::GlobalVariableOp> builtIns;
};

} // namespace qc::shader

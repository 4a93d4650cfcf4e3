#pragma once

#include "dialects/Types.h"

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/IR/SymbolTable.h>
#include <mlir/Interfaces/InferTypeOpInterface.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include "dialects/kernel/KernelDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/kernel/KernelTypes.h.inc"

#define GET_OP_CLASSES
#include "dialects/kernel/KernelOps.h.inc"

namespace qc::kernel {

/// On the model function, once memory is planned.
constexpr llvm::StringLiteral arenaBytesAttribute = "kernel.arena_bytes";
constexpr llvm::StringLiteral slowArenaBytesAttribute = "kernel.slow_arena_bytes";
/// On a pointer argument that its function writes through.
constexpr llvm::StringLiteral writtenAttribute = "kernel.written";

/// On the model function's arguments, which also keep `graph.sized_axis`.
constexpr llvm::StringLiteral bytesAttribute = "kernel.bytes";

/// In the order of the layers, streams included.
llvm::SmallVector<LaunchOp> launchesOf(mlir::func::FuncOp model);

PointerType pointerTo(mlir::MLIRContext *context, DType type);
DType pointeeOf(mlir::Value pointer);

} // namespace qc::kernel

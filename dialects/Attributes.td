#ifndef QCOMPILE_ATTRIBUTES
#define QCOMPILE_ATTRIBUTES

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

// Attributes whose accessors give plain signed numbers.
def IntAttr : TypedSignlessIntegerAttrBase<I64, "int64_t", "64-bit integer"> {
  let convertFromStorage = "$_self.getInt()";
}
def ZeroByDefault : DefaultValuedAttr<IntAttr, "0">;

def RealAttr : FloatAttrBase<F64, "64-bit float"> {
  let returnType = "double";
  let convertFromStorage = "$_self.getValueAsDouble()";
}

#endif

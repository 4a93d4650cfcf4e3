#include "codegen/spirv/Module.h"

#include <fmt/format.h>
#include <mlir/Dialect/SPIRV/IR/SPIRVDialect.h>
#include <mlir/Target/SPIRV/SPIRVBinaryUtils.h>
#include <mlir/Target/SPIRV/Serialization.h>

using namespace mlir;

namespace qc::shader {
namespace {

constexpr int matrixSizes = 3;

std::string matrixSizeName(int which) { return fmt::format("matrix_size_{}", which); }

/// The first two tiers are for Vulkan 1.1. SPIR-V 1.6 gives the third its full subgroups.
spirv::VerCapExtAttr needsOf(MLIRContext *context, Tier tier) {
  using enum spirv::Capability;
  using enum spirv::Extension;
  if (tier == Tier::Plain)
    return spirv::VerCapExtAttr::get(spirv::Version::V_1_3, {Shader}, ArrayRef<spirv::Extension>(),
                                     context);
  if (tier == Tier::Dots)
    return spirv::VerCapExtAttr::get(spirv::Version::V_1_3,
                                     {Shader, DotProduct, DotProductInput4x8BitPacked},
                                     {SPV_KHR_integer_dot_product}, context);
  return spirv::VerCapExtAttr::get(spirv::Version::V_1_6,
                                   {Shader, DotProduct, DotProductInput4x8BitPacked, Int8,
                                    GroupNonUniform, VulkanMemoryModel,
                                    VulkanMemoryModelDeviceScope, CooperativeMatrixKHR},
                                   {SPV_KHR_cooperative_matrix}, context);
}

/// MLIR's matrix type has fixed sizes, where SPIR-V's may name specialization constants.
void specializeMatrixTypes(MutableArrayRef<uint32_t> words) {
  DenseMap<uint32_t, uint32_t> constants, replacements;
  for (words = words.drop_front(spirv::kHeaderWordCount); !words.empty();
       words = words.drop_front(words[0] >> 16)) {
    auto opcode = static_cast<spirv::Opcode>(words[0] & 0xffff);
    if (opcode == spirv::Opcode::OpDecorate &&
        words[2] == static_cast<uint32_t>(spirv::Decoration::SpecId))
      replacements[Module::matrixSizeInType(static_cast<int>(words[3]))] = words[1];
    if (opcode == spirv::Opcode::OpConstant)
      constants[words[2]] = words[3];
    if (opcode == spirv::Opcode::OpTypeCooperativeMatrixKHR)
      for (uint32_t &size : words.slice(4, 2))
        size = replacements.at(constants.at(size));
  }
}

} // namespace

Module::Module(MLIRContext *context, Tier tier)
    : ImplicitLocOpBuilder(UnknownLoc::get(context), context), tier(tier) {
  context->loadDialect<spirv::SPIRVDialect>();
  module = spirv::ModuleOp::create(*this, spirv::AddressingModel::Logical,
                                   tier == Tier::Matrices ? spirv::MemoryModel::Vulkan
                                                          : spirv::MemoryModel::GLSL450,
                                   needsOf(context, tier));
  setInsertionPointToEnd(module->getBody());
  for (int which = 0; tier == Tier::Matrices && which < matrixSizes; ++which)
    spirv::SpecConstantOp::create(*this, matrixSizeName(which), getI32IntegerAttr(16))
        ->setAttr("spec_id", getI32IntegerAttr(which));
  function = spirv::FuncOp::create(*this, "main", getFunctionType({}, {}));
  setInsertionPointToEnd(function.addEntryBlock());
}

spirv::GlobalVariableOp Module::addGlobal(Type type, spirv::StorageClass storage) {
  InsertionGuard guard(*this);
  setInsertionPoint(function);
  return globals.emplace_back(spirv::GlobalVariableOp::create(
      *this, spirv::PointerType::get(type, storage), fmt::format("global_{}", globals.size())));
}

Term Module::builtIn(spirv::BuiltIn kind, Type type) {
  spirv::GlobalVariableOp &global = builtIns[kind];
  if (!global) {
    global = addGlobal(type, spirv::StorageClass::Input);
    global.setBuiltIn(stringifyBuiltIn(kind));
  }
  return term(spirv::LoadOp::create(*this, spirv::AddressOfOp::create(*this, global)));
}

Term Module::matrixSize(int which) {
  return term(spirv::ReferenceOfOp::create(*this, getI32Type(), matrixSizeName(which)));
}

Value Module::variable(Term initial) {
  Value pointer;
  {
    InsertionGuard guard(*this);
    setInsertionPointToStart(&function.front());
    pointer = spirv::VariableOp::create(
        *this, spirv::PointerType::get(initial.type(), spirv::StorageClass::Function),
        spirv::StorageClass::Function, Value());
  }
  spirv::StoreOp::create(*this, pointer, initial);
  return pointer;
}

Module::Terms Module::loop(Term begin, Term end, Term step, const Terms &initial,
                           function_ref<Terms(Term, Terms)> body) {
  Value counter = variable(begin);
  auto carried = llvm::map_to_vector(initial, [&](Term value) { return variable(value); });
  auto load = [&](Value pointer) { return term(spirv::LoadOp::create(*this, pointer)); };
  auto op = spirv::LoopOp::create(*this, spirv::LoopControl::None);
  op.addEntryAndMergeBlock(*this);
  Block *merge = op.getMergeBlock(), *header = createBlock(merge), *work = createBlock(merge),
        *next = createBlock(merge);
  setInsertionPointToEnd(op.getEntryBlock());
  spirv::BranchOp::create(*this, header);

  setInsertionPointToEnd(header);
  Term index = load(counter);
  spirv::BranchConditionalOp::create(*this, index < end, work, ValueRange(), merge, ValueRange());
  setInsertionPointToEnd(work);
  for (auto [pointer, value] :
       llvm::zip_equal(carried, body(index, Terms(llvm::map_range(carried, load)))))
    spirv::StoreOp::create(*this, pointer, value);
  spirv::BranchOp::create(*this, next);
  setInsertionPointToEnd(next);
  spirv::StoreOp::create(*this, counter, index + step);
  spirv::BranchOp::create(*this, header);

  setInsertionPointAfter(op);
  return Terms(llvm::map_range(carried, load));
}

void Module::when(Term condition, function_ref<void()> body) {
  spirv::SelectionOp::createIfThen(getLoc(), condition, [&](OpBuilder &) { body(); }, *this);
}

void Module::barrier() {
  using enum spirv::MemorySemantics;
  spirv::ControlBarrierOp::create(
      *this, spirv::Scope::Workgroup, spirv::Scope::Workgroup,
      AcquireRelease | WorkgroupMemory |
          (tier == Tier::Matrices ? MakeAvailable | MakeVisible : None));
}

std::vector<uint32_t> Module::serialize(int64_t groupSize) {
  spirv::ReturnOp::create(*this);
  setInsertionPointAfter(function);
  // From SPIR-V 1.4 on, an entry point lists all its globals.
  SmallVector<Attribute> listed;
  for (spirv::GlobalVariableOp global : globals)
    if (tier == Tier::Matrices || global.getBuiltIn())
      listed.push_back(SymbolRefAttr::get(global));
  spirv::EntryPointOp::create(*this, spirv::ExecutionModel::GLCompute, function, listed);
  spirv::ExecutionModeOp::create(*this, function, spirv::ExecutionMode::LocalSize,
                                 {static_cast<int32_t>(groupSize), 1, 1});

  SmallVector<uint32_t> words;
  if (failed(spirv::serialize(*module, words, {.emitSymbolName = false})))
    llvm::report_fatal_error("cannot serialize a shader");
  specializeMatrixTypes(words);
  return {words.begin(), words.end()};
}

} // namespace qc::shader

#include "codegen/spirv/Shader.h"

#include "codegen/spirv/Arithmetic.h"
#include "codegen/spirv/Memory.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

#include <deque>
#include <numeric>

using namespace mlir;

namespace qc::shader {
namespace {

class Translator {
public:
  Translator(func::FuncOp kernel, Tier tier)
      : kernel(kernel), b(kernel.getContext(), tier), memory(b) {}

  std::vector<uint32_t> translate(const Interface &interface, int64_t groupSize) {
    for (auto [argument, place] : llvm::zip(kernel.getArguments(), interface.places)) {
      Storage &storage = storageAt(place.binding);
      storage.isWritten |=
          kernel.getArgAttr(argument.getArgNumber(), kernel::writtenAttribute) != nullptr;
      DType type = kernel::pointeeOf(argument);
      addresses.try_emplace(argument,
                            Address{&storage, type, place.byteOffset / facts(type).bytes});
    }
    auto body = [&] { translate(kernel.front()); };
    if (interface.guard < 0)
      body();
    else
      b.when(memory.loadWord({&storageAt(interface.guard), DType::I32}).equals(b.integer(0)), body);
    return b.serialize(groupSize);
  }

private:
  Storage &storageAt(int64_t binding) {
    return bindings
        .try_emplace(binding, Storage{binding < 0 ? spirv::StorageClass::PushConstant
                                                  : spirv::StorageClass::StorageBuffer,
                                      binding})
        .first->second;
  }

  /// A number that is known to divide an index; 0 for zero. It tells which accesses are whole
  /// words.
  int64_t multipleOf(Value index) {
    if (multiples.contains(index))
      return multiples.at(index);
    constexpr int64_t enough = 16;
    auto common = [&](Value lhs, Value rhs) { return std::gcd(multipleOf(lhs), multipleOf(rhs)); };
    int64_t found = 1;
    if (scf::ForOp loop = scf::getForInductionVarOwner(index))
      found = common(loop.getLowerBound(), loop.getStep());
    else if (Operation *op = index.getDefiningOp())
      found =
          TypeSwitch<Operation *, int64_t>(op)
              .Case([](arith::ConstantIndexOp op) { return op.value(); })
              .Case([&](arith::MulIOp op) {
                return multipleOf(op.getLhs()) * multipleOf(op.getRhs());
              })
              .Case<arith::AddIOp, arith::SubIOp, arith::RemSIOp, arith::MinSIOp, arith::MaxSIOp>(
                  [&](auto op) { return common(op.getLhs(), op.getRhs()); })
              .Default(int64_t{1});
    return multiples[index] = std::gcd(found, enough);
  }

  Address moved(const Address &base, Value elements) {
    if (auto constant = elements.getDefiningOp<arith::ConstantIndexOp>())
      return base + constant.value();
    return base.moved(terms.at(elements), multipleOf(elements));
  }

  Module::Terms termsOf(ValueRange values) {
    return Module::Terms(llvm::map_range(values, [&](Value value) { return terms.lookup(value); }));
  }

  void translate(Block &block) {
    for (Operation &op : block.without_terminator())
      if (Term result = translate(&op); result.exists())
        terms[op.getResult(0)] = result;
  }

  void translateLoop(scf::ForOp loop) {
    Module::Terms bounds = termsOf({loop.getLowerBound(), loop.getUpperBound(), loop.getStep()});
    auto results =
        b.loop(bounds[0], bounds[1], bounds[2], termsOf(loop.getInitArgs()),
               [&](Term index, const Module::Terms &carried) {
                 terms[loop.getInductionVar()] = index;
                 for (auto [argument, term] : llvm::zip_equal(loop.getRegionIterArgs(), carried))
                   terms[argument] = term;
                 translate(*loop.getBody());
                 return termsOf(loop.getYieldedValues());
               });
    for (auto [result, term] : llvm::zip_equal(loop.getResults(), results))
      terms[result] = term;
  }

  void translateBranch(scf::IfOp branch) {
    auto body = [&] { translate(*branch.thenBlock()); };
    auto tier = branch.getCondition().getDefiningOp<kernel::HasMatricesOp>();
    if (!tier)
      b.when(terms.at(branch.getCondition()), body);
    else if (tier.getLacks() != (b.tier == Tier::Matrices))
      body();
  }

  /// Counts run past the limit of one axis into the next.
  Term groupNumber() {
    Type triple = VectorType::get({3}, b.getI32Type());
    Term place = b.builtIn(spirv::BuiltIn::WorkgroupId, triple),
         width = b.builtIn(spirv::BuiltIn::NumWorkgroups, triple).lane(0);
    Term before = place.lane(1) * width;
    return before + place.lane(0);
  }

  void store(const Address &to, Term lanes, int64_t count) {
    memory.store(to, llvm::map_to_vector(llvm::seq(static_cast<int>(count)),
                                         [&](int i) { return lanes.lane(i); }));
  }

  void narrow(kernel::NarrowOp op) {
    Term x = terms.at(op.getValues().front());
    auto limit = [&](int64_t code) {
      return x.like(static_cast<double>(code - op.getZeroPoint()));
    };
    Term least = limit(op.getMin()), within = x.apply<spirv::GLSClampOp>(least, limit(op.getMax()));
    store(addresses.at(op.getTo()), within + static_cast<double>(op.getZeroPoint()), op.getCount());
  }

  void fill(kernel::FillOp op) {
    const Address &to = addresses.at(op.getTo());
    if (to.type == DType::I64) {
      memory.storeWord(to, b.integer(static_cast<int64_t>(op.getValue())));
      return memory.storeWord(to, b.integer(op.getValue() < 0 ? -1 : 0), 1);
    }
    Term value = Term::constant(b, to.type == DType::F32 ? Type(b.getF32Type()) : b.getI32Type(),
                                op.getValue());
    memory.store(to, SmallVector<Term>(getConstantIntValue(op.getCount()).value(), value));
  }

  void check(kernel::CheckOp op) {
    const Address &from = addresses.at(op.getFrom());
    Term value = memory.loadWord(from), least = b.integer(op.getMin());
    Term excess = value ^ value.apply<spirv::GLSClampOp>(least, b.integer(op.getMax()));
    if (from.type == DType::I64) {
      Term high = memory.loadWord(from, 1);
      excess = excess | (high ^ (value >> 31));
    }
    memory.storeWord(addresses.at(op.getTo()), value);
    b.when(b.integer(0).isBelowUnsigned(excess),
           [&] { memory.setBits(addresses.at(op.getStatus()), b.integer(1)); });
  }

  /// The subgroups share out the tiles.
  void multiplyMatrices(kernel::MultiplyMatricesOp op) {
    using Use = spirv::CooperativeMatrixUseKHR;
    using Layout = spirv::CooperativeMatrixLayoutKHR;
    enum : uint8_t { Rows, Columns, Depth };
    auto typeOf = [&](Type element, int rows, int columns, Use use) {
      return spirv::CooperativeMatrixType::get(element, Module::matrixSizeInType(rows),
                                               Module::matrixSizeInType(columns),
                                               spirv::Scope::Subgroup, use);
    };
    const Address &sums = addresses.at(op.getSums());
    auto load = [&](Type type, Value pointer, Layout layout, Term stride) {
      return b.term(spirv::KHRCooperativeMatrixLoadOp::create(
          b, type, pointer, layout, stride, memory.accessTo(sums), IntegerAttr()));
    };
    Term pitch = b.integer(op.getPitch() / 4), width = b.integer(op.getColumns()),
         rows = b.matrixSize(Rows), columns = b.matrixSize(Columns);
    Term across = width / columns, tiles = b.integer(op.getRows()) / rows * across,
         step = b.matrixSize(Depth) / 4;
    Term first = b.builtIn(spirv::BuiltIn::SubgroupId, b.getI32Type());
    b.loop(first, tiles, b.builtIn(spirv::BuiltIn::NumSubgroups, b.getI32Type()), {},
           [&](Term tile, const Module::Terms &) {
             Term row = tile / across * rows, column = tile % across * columns,
                  start = b.integer(0), end = b.integer(op.getDepth() / 4);
             Value corner = memory.wordPointer(sums, row * width + column);
             Term total = load(typeOf(b.getI32Type(), Rows, Columns, Use::MatrixAcc), corner,
                               Layout::RowMajor, width);
             total = b.loop(start, end, step, {total}, [&](Term word, const Module::Terms &sum) {
               Term lhs = load(typeOf(b.getI8Type(), Rows, Depth, Use::MatrixA),
                               memory.wordPointer(addresses.at(op.getLhs()), row * pitch + word),
                               Layout::RowMajor, pitch);
               Term rhs = load(typeOf(b.getI8Type(), Depth, Columns, Use::MatrixB),
                               memory.wordPointer(addresses.at(op.getRhs()), column * pitch + word),
                               Layout::ColumnMajor, pitch);
               using enum spirv::CooperativeMatrixOperandsKHR;
               return Module::Terms{lhs.as<spirv::KHRCooperativeMatrixMulAddOp>(
                   sum[0].type(), rhs, sum[0],
                   b.getAttr<spirv::CooperativeMatrixOperandsKHRAttr>(ASigned | BSigned | CSigned |
                                                                      ResultSigned))};
             })[0];
             spirv::KHRCooperativeMatrixStoreOp::create(b, corner, total, Layout::RowMajor, width,
                                                        memory.accessTo(sums), IntegerAttr());
             return Module::Terms();
           });
  }

  /// False if the op is not one that only has effects or defines addresses.
  bool translateStatement(Operation *op) {
    bool isStatement = true;
    TypeSwitch<Operation *>(op)
        .Case([&](scf::ForOp op) { translateLoop(op); })
        .Case([&](scf::IfOp op) { translateBranch(op); })
        .Case([&](kernel::HasMatricesOp) {})
        .Case([&](kernel::BarrierOp) { b.barrier(); })
        .Case([&](kernel::SharedOp op) {
          Storage &storage = shared.emplace_back(Storage{.kind = spirv::StorageClass::Workgroup,
                                                         .isWritten = true,
                                                         .words = op.getBytes() / 4});
          addresses.try_emplace(op, Address{&storage, kernel::pointeeOf(op)});
        })
        .Case([&](kernel::OffsetOp op) {
          addresses.try_emplace(op, moved(addresses.at(op.getBase()), op.getElements()));
        })
        .Case([&](kernel::StoreOp op) {
          store(addresses.at(op.getTo()), terms.at(op.getValue()), op.getCount());
        })
        .Case([&](kernel::NarrowOp op) { narrow(op); })
        .Case([&](kernel::FillOp op) { fill(op); })
        .Case([&](kernel::CheckOp op) { check(op); })
        .Case([&](kernel::CopyOp op) {
          memory.copy(addresses.at(op.getTo()), addresses.at(op.getFrom()),
                      getConstantIntValue(op.getCount()).value());
        })
        .Case([&](kernel::ExtendOp op) {
          Term value = memory.loadWord(addresses.at(op.getFrom()));
          memory.storeWord(addresses.at(op.getTo()), value);
          memory.storeWord(addresses.at(op.getTo()), value >> 31, 1);
        })
        .Case([&](kernel::StoreInputsOp op) {
          memory.storeWord(addresses.at(op.getTo()), terms.at(op.getInputs()));
        })
        .Case([&](kernel::StoreWeightsOp op) {
          for (int lane = 0; lane < 4; ++lane)
            memory.storeWord(addresses.at(op.getTo()) + lane * op.getPitch(),
                             terms.at(op.getWeights()).lane(lane));
        })
        .Case([&](kernel::MultiplyMatricesOp op) { multiplyMatrices(op); })
        .Default([&](Operation *) { isStatement = false; });
    return isStatement;
  }

  Term translate(Operation *op) {
    if (translateStatement(op))
      return {};
    auto from = [&] { return addresses.at(op->getOperand(0)); };
    constexpr double signBits = 0x80808080;
    return TypeSwitch<Operation *, Term>(op)
        .Case([&](kernel::GroupOp) { return groupNumber(); })
        .Case([&](kernel::InvocationOp) {
          return b.builtIn(spirv::BuiltIn::LocalInvocationIndex, b.getI32Type());
        })
        .Case([&](kernel::LoadOp op) { return memory.load(from(), op.getCount()); })
        .Case([&](kernel::BroadcastOp) { return memory.loadElement(from()).splat(); })
        .Case([&](kernel::LoadIndexOp op) {
          return memory.loadElement(moved(from(), op.getPosition()));
        })
        .Case([&](kernel::LookupOp op) {
          Term indices = terms.at(op.getIndex()) & 255;
          return Term::of(llvm::map_to_vector(llvm::seq(4), [&](int i) {
            return memory.loadElement(from().moved(indices.lane(i), 1));
          }));
        })
        .Case([&](kernel::BroadcastInputsOp) {
          Term word = memory.loadWord(from());
          return from().type == DType::U8 ? word ^ signBits : word;
        })
        .Case([&](kernel::LoadWeightsOp) { return memory.loadWords(from()); })
        .Case([&](kernel::LoadNibblesOp op) {
          // A nibble plus 120, with the top bit flipped, is the nibble less 8.
          return ((memory.loadWords(from()).shiftedUnsigned(op.getHigh() ? 4 : 0) & 0x0f0f0f0f) +
                  0x78787878) ^
                 signBits;
        })
        .Default([&](Operation *) { return compute(b, op, termsOf(op->getOperands())); });
  }

  func::FuncOp kernel;
  Module b;
  Memory memory;
  std::map<int64_t, Storage> bindings;
  std::deque<Storage> shared;
  DenseMap<Value, Term> terms;
  DenseMap<Value, Address> addresses;
  DenseMap<Value, int64_t> multiples;
};

} // namespace

bool gainsFrom(func::FuncOp kernel, Tier tier) {
  return tier == Tier::Plain || kernel
                                    .walk([&](Operation *op) {
                                      bool uses = tier == Tier::Dots
                                                      ? isa<kernel::DotOp>(op)
                                                      : isa<kernel::MultiplyMatricesOp>(op);
                                      return uses ? WalkResult::interrupt() : WalkResult::advance();
                                    })
                                    .wasInterrupted();
}

std::vector<uint32_t> translate(func::FuncOp kernel, const Interface &interface, int64_t groupSize,
                                Tier tier) {
  return Translator(kernel, tier).translate(interface, groupSize);
}

} // namespace qc::shader

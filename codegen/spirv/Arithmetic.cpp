#include "codegen/spirv/Arithmetic.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>

#include <numbers>

using namespace mlir;

namespace qc::shader {
namespace {

constexpr int lanes = 4;

Term byLanes(function_ref<Term(int)> lane) {
  return Term::of(llvm::map_to_vector(llvm::seq(lanes), lane));
}

Term acrossLanes(Term x, function_ref<Term(Term, Term)> combine) {
  Term total = x.lane(0);
  for (int i = 1; i < lanes; ++i)
    total = combine(total, x.lane(i));
  return total.splat();
}

Term dot(Module &b, Term lhs, Term rhs) {
  if (b.tier != Tier::Plain)
    return lhs.apply<spirv::SDotOp>(rhs, b.getAttr<spirv::PackedVectorFormatAttr>(
                                             spirv::PackedVectorFormat::PackedVectorFormat4x8Bit));
  Term sum, width = b.integer(8);
  for (int bit = 0; bit < 32; bit += 8) {
    Term first = b.integer(bit), left = lhs.apply<spirv::BitFieldSExtractOp>(first, width);
    Term product = left * rhs.apply<spirv::BitFieldSExtractOp>(first, width);
    sum = sum.exists() ? sum + product : product;
  }
  return sum;
}

/// The low and the high word.
std::pair<Term, Term> longProduct(Module &b, Term lhs, Term rhs) {
  Term both = b.term(spirv::SMulExtendedOp::create(b, lhs, rhs));
  return {both.lane(0), both.lane(1)};
}

Term withSignOf(Term magnitude, Term sign) {
  Term rest = magnitude.bits() & INT32_MAX;
  return (rest | (sign.bits() & INT32_MIN)).fromBits(getElementTypeOrSelf(sign.type()));
}

Term clamped(Term x, double least, double greatest) {
  Term raised = max(x.like(least), x);
  return min(x.like(greatest), raised);
}

/// Vulkan lets a quotient be 2.5 units off. Its remainder, which is exact in wrapping integers,
/// says by how many it is. Zeros, infinities and the smallest numbers keep the driver's result.
Term exactQuotient(Term lhs, Term rhs) {
  constexpr int fractionBits = 23, one = 1 << fractionBits, bias = 127;
  auto exponent = [](Term x) { return x.bits().shiftedUnsigned(fractionBits) & 0xff; };
  auto mantissa = [](Term x) { return (x.bits() & (one - 1)) | one; };
  Term a = mantissa(lhs), d = mantissa(rhs), isLess = a < d,
       extra = isLess.choose(a.like(1), a.like(0));
  a = a << extra;
  Term real = a.toFloat();
  Term guess = (real / d.toFloat() * one).truncated() - 4;
  Term remainder = a << fractionBits;
  remainder = remainder - guess * d;
  // No quotient of such numbers is a tie.
  Term rounded = guess + (remainder + (d >> 1)) / d;

  Term top = exponent(lhs), bottom = exponent(rhs), scale = top - bottom - extra + bias;
  Term exact = (((scale - 1) << fractionBits) + rounded).fromBits(getElementTypeOrSelf(lhs.type()));
  Term rough = lhs / rhs, lowest = min(min(top, bottom), scale),
       highest = max(max(top, bottom), scale);
  Term isNormal = min(lowest - 1, a.like(254) - highest);
  return (isNormal < 0).choose(rough, withSignOf(exact, rough));
}

/// Abramowitz and Stegun, formula 7.1.28, arranged as in runtime-stub/functions.h.
Term erf(Term x) {
  Term t = clamped(x.apply<spirv::GLFAbsOp>(), 0, 6), u = t * 0.0000430638;
  for (double coefficient : {0.0002765672, 0.0001520143, 0.0092705272, 0.0422820123, 0.0705230784})
    u = (u + coefficient) * t;
  for (int i = 0; i < 4; ++i)
    u = u * (u + 2);
  return withSignOf(u / (u + 1), x);
}

/// Vulkan's own comes from a difference of exponentials, which near zero is mostly error.
Term tanh(Term x) {
  Term square = x * x, series = (square * (2.0 / 15) - 1.0 / 3) * square * x + x;
  Term isSmall = square < 0x1p-8;
  return isSmall.choose(series, clamped(x, -10, 10).apply<spirv::GLTanhOp>());
}

/// `sin(x + quarterTurns * pi / 2)`. Vulkan's own has 11 bits, and only near zero. Pi comes in
/// parts whose products with up to 2^18 quarter turns are exact.
Term sine(Term x, int quarterTurns) {
  Term halfTurns = clamped(x * std::numbers::inv_pi + quarterTurns / 2.0, -0x1p24, 0x1p24)
                       .apply<spirv::GLRoundEvenOp>();
  Term k = halfTurns * 2 - quarterTurns, angle = x;
  for (double part : {0x1.9p0, 0x1.1p-7, -0x1.28p-18, -0x1.78p-25, 0x1.0b4612p-34})
    angle = angle - k * part;
  angle = clamped(angle, -2, 2);
  Term square = angle * angle, series = x.like(1);
  for (int n = 13; n > 1; n -= 2)
    series = series * square * (-1.0 / (n * (n - 1))) + 1;
  Term bits = (series * angle).bits();
  // In integers, since a driver may assume that no float is infinite.
  Term isFinite = (x.bits() & INT32_MAX) < 0x7f800000;
  return isFinite.choose(bits ^ (halfTurns.truncated() << 31), bits.like(INT32_MAX))
      .fromBits(getElementTypeOrSelf(x.type()));
}

Term compareIndices(arith::CmpIPredicate test, Term lhs, Term rhs) {
  switch (test) {
  case arith::CmpIPredicate::eq:
    return lhs.equals(rhs);
  case arith::CmpIPredicate::slt:
    return lhs < rhs;
  case arith::CmpIPredicate::sgt:
    return rhs < lhs;
  case arith::CmpIPredicate::sge:
    return rhs <= lhs;
  case arith::CmpIPredicate::ult:
    return lhs.isBelowUnsigned(rhs);
  default:
    llvm_unreachable("no GPU kernel makes this comparison");
  }
}

Term constant(Module &b, arith::ConstantOp op) {
  if (auto index = dyn_cast<IntegerAttr>(op.getValue()))
    return b.integer(index.getInt());
  return Term::constant(b, op.getType(), toTensor(cast<ElementsAttr>(op.getValue()))[0]);
}

} // namespace

Term compute(Module &b, Operation *op, ArrayRef<Term> x) {
  auto as = [&]<typename Op>() { return [&](Operation *) { return x[0].apply<Op>(); }; };
  return TypeSwitch<Operation *, Term>(op)
      .Case([&](arith::ConstantOp op) { return constant(b, op); })
      .Case<arith::AddIOp, arith::AddFOp>([&](auto) { return x[0] + x[1]; })
      .Case<arith::SubIOp, arith::SubFOp>([&](auto) { return x[0] - x[1]; })
      .Case<arith::MulIOp, arith::MulFOp>([&](auto) { return x[0] * x[1]; })
      .Case([&](arith::DivSIOp op) {
        return op.getType().isIndex() ? x[0] / x[1] : x[0].apply<spirv::SDivOp>(x[1]);
      })
      .Case([&](arith::RemSIOp) { return x[0] % x[1]; })
      .Case([&](arith::DivFOp op) {
        return op.getFastmath() == arith::FastMathFlags::afn ? x[0] / x[1]
                                                             : exactQuotient(x[0], x[1]);
      })
      .Case<arith::MinSIOp, kernel::MinOp>([&](auto) { return min(x[0], x[1]); })
      .Case<arith::MaxSIOp, kernel::MaxOp>([&](auto) { return max(x[0], x[1]); })
      .Case([&](arith::AndIOp) { return x[0] & x[1]; })
      .Case([&](arith::ShLIOp) { return x[0] << x[1]; })
      .Case([&](arith::ShRSIOp) { return x[0] >> x[1]; })
      .Case([&](arith::ShRUIOp) { return x[0].apply<spirv::ShiftRightLogicalOp>(x[1]); })
      .Case([&](arith::CmpIOp op) { return compareIndices(op.getPredicate(), x[0], x[1]); })
      .Case([&](arith::SelectOp) { return x[0].choose(x[1], x[2]); })
      .Case([&](arith::SIToFPOp) { return x[0].toFloat(); })
      .Case([&](arith::FPToSIOp) { return x[0].truncated(); })
      .Case([&](kernel::RoundOp) { return x[0].apply<spirv::GLRoundEvenOp>().truncated(); })
      .Case([&](math::CopySignOp) { return withSignOf(x[0], x[1]); })
      .Case([&](math::CountLeadingZerosOp) { return x[0].apply<spirv::GLFindUMsbOp>() ^ 31; })
      .Case<math::ExpOp>(as.operator()<spirv::GLExpOp>())
      .Case<math::LogOp>(as.operator()<spirv::GLLogOp>())
      .Case<math::SqrtOp>(as.operator()<spirv::GLSqrtOp>())
      .Case([&](math::TanhOp) { return tanh(x[0]); })
      .Case([&](math::ErfOp) { return erf(x[0]); })
      .Case([&](math::SinOp) { return sine(x[0], 0); })
      .Case([&](math::CosOp) { return sine(x[0], 1); })
      .Case([&](kernel::MultiplyAddOp) { return x[1].apply<spirv::GLFmaOp>(x[2], x[0]); })
      .Case([&](kernel::HighWordOp) { return longProduct(b, x[0], x[1]).second; })
      .Case([&](kernel::MulHighOp) {
        auto [low, high] = longProduct(b, x[0], x[1]);
        Term doubled = high << 1;
        return doubled + ((low.shiftedUnsigned(30) + 1) >> 1);
      })
      .Case([&](kernel::DotOp) {
        return x[0] + byLanes([&](int i) { return dot(b, x[1], x[2].lane(i)); });
      })
      .Case([&](kernel::CompareOp op) {
        Term passes = op.getTest() == "less"    ? x[0] < x[1]
                      : op.getTest() == "equal" ? x[0].equals(x[1])
                                                : x[0] <= x[1];
        Term ones = Term::constant(b, op.getType(), -1);
        return passes.choose(ones, ones.like(0));
      })
      .Case([&](kernel::BlendOp) { return (x[0] < 0).choose(x[1], x[2]); })
      .Case([&](kernel::KeepOp op) {
        return byLanes([&](int i) { return x[i < op.getCount() ? 0 : 1].lane(i); });
      })
      .Case([&](kernel::SumLanesOp) { return acrossLanes(x[0], std::plus<>()); })
      .Case([&](kernel::MinLanesOp) { return acrossLanes(x[0], min); })
      .Case([&](kernel::MaxLanesOp) { return acrossLanes(x[0], max); });
}

} // namespace qc::shader

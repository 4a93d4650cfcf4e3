#include "compiler/import/Stored.h"

#include "support/Error.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/Support/Endian.h>

namespace qc {
namespace {

void checkSize(llvm::StringRef bytes, llvm::ArrayRef<int64_t> shape, int64_t bits) {
  checkShape(shape);
  if (int64_t needed = llvm::divideCeilSigned(elementCount(shape) * bits, 8);
      std::ssize(bytes) != needed)
    fail("the file is damaged: a tensor of shape [{}] has {} bytes, and needs {}",
         fmt::join(shape, ", "), bytes.size(), needed);
}

} // namespace

Tensor unpackBits(llvm::StringRef bytes, llvm::ArrayRef<int64_t> shape, int bits, bool isSigned) {
  checkSize(bytes, shape, bits);
  Tensor fields(isSigned ? DType::I8 : DType::U8, shape);
  int sign = isSigned ? 1 << (bits - 1) : 0;
  for (int64_t i = 0, count = fields.size(); i < count; ++i) {
    int field = bytes.bytes_begin()[i * bits / 8] >> (i * bits % 8) & ((1 << bits) - 1);
    fields.data()[i] = static_cast<char>((field ^ sign) - sign);
  }
  return fields;
}

Tensor unpackOffset(const Tensor &rows, int bits, bool isHighFirst) {
  if (rows.rank() != 2 || facts(rows.type()).bytes != 1)
    fail("its weights, {}, are no matrix of bytes", describe(rows.type(), rows.shape()));
  Tensor fields = unpackBits(rows.bytes(), {rows.shape()[0], rows.shape()[1] * 8 / bits}, bits,
                             /*isSigned=*/false);
  char *data = fields.data();
  for (int64_t i = 0, count = fields.size(); i < count; ++i) {
    data[i] = static_cast<char>(data[i] - (1 << (bits - 1)));
    if (isHighFirst && i % 2)
      std::swap(data[i - 1], data[i]);
  }
  return fields.viewed(DType::I8, fields.shape());
}

Tensor widenHalves(llvm::StringRef bytes, llvm::ArrayRef<int64_t> shape, bool isBrain) {
  checkSize(bytes, shape, 16);
  return Tensor::generate(DType::F32, shape, [&](int64_t i) {
    llvm::APInt bits(16, llvm::support::endian::read16le(bytes.data() + 2 * i));
    return llvm::APFloat(isBrain ? llvm::APFloat::BFloat() : llvm::APFloat::IEEEhalf(), bits)
        .convertToFloat();
  });
}

Tensor tensorFrom(llvm::StringRef bytes, DType type, llvm::ArrayRef<int64_t> shape) {
  checkSize(bytes, shape, 8 * facts(type).bytes);
  return Tensor::fromBytes(type, shape, bytes);
}

Shape toIntegers(const Tensor &values, llvm::StringRef what) {
  if (facts(values.type()).isFloat())
    fail("the {} must be integers", what);
  Shape numbers;
  for (int64_t i = 0, count = values.size(); i < count; ++i)
    numbers.push_back(static_cast<int64_t>(std::clamp<double>(values[i], INT32_MIN, INT32_MAX)));
  return numbers;
}

} // namespace qc

#include "support/Tensor.h"

#include "support/Error.h"

#include <llvm/ADT/STLExtras.h>

#include <cstring>
#include <numeric>

namespace qc {
namespace {

constexpr DTypeFacts dtypes[] = {
    {DType::I8, "int8", "int8_t", 'i', 1, INT8_MIN, INT8_MAX},
    {DType::U8, "uint8", "uint8_t", 'u', 1, 0, UINT8_MAX},
    {DType::I16, "int16", "int16_t", 'i', 2, INT16_MIN, INT16_MAX},
    {DType::U16, "uint16", "uint16_t", 'u', 2, 0, UINT16_MAX},
    {DType::I32, "int32", "int32_t", 'i', 4, INT32_MIN, INT32_MAX},
    {DType::I64, "int64", "int64_t", 'i', 8, -0x1p63, 0x1p63},
    {DType::F32, "float32", "float", 'f', 4, -infinity, infinity},
    {DType::F64, "float64", "double", 'f', 8, -infinity, infinity},
};

/// Calls `visitor` with `data` as a pointer to the C++ type of `type`.
template <typename Visitor>
auto visitElements(DType type, char *data, Visitor visitor) {
  switch (type) {
  case DType::I8:
    return visitor(reinterpret_cast<int8_t *>(data));
  case DType::U8:
    return visitor(reinterpret_cast<uint8_t *>(data));
  case DType::I16:
    return visitor(reinterpret_cast<int16_t *>(data));
  case DType::U16:
    return visitor(reinterpret_cast<uint16_t *>(data));
  case DType::I32:
    return visitor(reinterpret_cast<int32_t *>(data));
  case DType::I64:
    return visitor(reinterpret_cast<int64_t *>(data));
  case DType::F32:
    return visitor(reinterpret_cast<float *>(data));
  case DType::F64:
    return visitor(reinterpret_cast<double *>(data));
  }
  llvm_unreachable("unknown element type");
}

template <typename T>
T *gatherInto(T *to, const T *from, llvm::ArrayRef<int64_t> shape,
              llvm::ArrayRef<int64_t> strides) {
  if (shape.empty()) {
    *to = *from;
    return to + 1;
  }
  for (int64_t i = 0; i < shape.front(); ++i)
    to = gatherInto(to, from + i * strides.front(), shape.drop_front(), strides.drop_front());
  return to;
}

} // namespace

llvm::ArrayRef<DTypeFacts> allDTypes() { return dtypes; }

const DTypeFacts &facts(DType type) { return dtypes[static_cast<size_t>(type)]; }

int64_t elementCount(llvm::ArrayRef<int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

Shape rowMajorStrides(llvm::ArrayRef<int64_t> shape) {
  Shape strides(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis)
    strides[axis] = elementCount(shape.drop_front(axis + 1));
  return strides;
}

Shape broadcastShapes(llvm::ArrayRef<int64_t> lhs, llvm::ArrayRef<int64_t> rhs) {
  Shape shape(lhs.empty() ? rhs : lhs);
  for (auto [extent, other] : llvm::zip(shape, rhs))
    extent = std::max(extent, other);
  return shape;
}

void checkShape(llvm::ArrayRef<int64_t> shape) {
  if (std::ssize(shape) > maxRank)
    fail("a tensor has {} dimensions; the limit is {}", shape.size(), maxRank);
  int64_t count = 1;
  for (int64_t extent : shape) {
    if (extent < 1)
      fail("a tensor has shape [{}]; every size must be at least 1", fmt::join(shape, ", "));
    if (extent > maxTensorElements / count)
      fail("a tensor has shape [{}]; the limit is {} elements", fmt::join(shape, ", "),
           maxTensorElements);
    count *= extent;
  }
}

std::string describe(DType type, llvm::ArrayRef<int64_t> shape) {
  return fmt::format("{}[{}]", facts(type).name.data(), fmt::join(shape, ", "));
}

Tensor::Tensor(DType type, llvm::ArrayRef<int64_t> shape)
    : elementType(type), extents(shape), storage(new char[size() * facts(type).bytes]()) {}

Tensor Tensor::fromBytes(DType type, llvm::ArrayRef<int64_t> shape, llvm::StringRef bytes) {
  Tensor result(type, shape);
  assert(bytes.size() == result.bytes().size());
  llvm::copy(bytes, result.data());
  return result;
}

Tensor Tensor::borrow(DType type, llvm::ArrayRef<int64_t> shape, const char *data,
                      const std::shared_ptr<const void> &owner) {
  Tensor result;
  result.elementType = type;
  result.extents.assign(shape.begin(), shape.end());
  result.storage = {owner, const_cast<char *>(data)};
  return result;
}

Tensor Tensor::generate(DType type, llvm::ArrayRef<int64_t> shape,
                        llvm::function_ref<double(int64_t)> element) {
  Tensor result(type, shape);
  for (int64_t i = 0, count = result.size(); i < count; ++i)
    result.set(i, element(i));
  return result;
}

Tensor Tensor::scalar(DType type, double value) {
  return generate(type, {}, [&](int64_t) { return value; });
}

llvm::StringRef Tensor::bytes() const {
  return {storage.get(), static_cast<size_t>(size() * facts(elementType).bytes)};
}

double Tensor::operator[](int64_t index) const {
  return visitElements(elementType, storage.get(),
                       [&](auto *elements) { return static_cast<double>(elements[index]); });
}

void Tensor::set(int64_t index, double value) {
  visitElements(elementType, storage.get(),
                [&]<typename T>(T *elements) { elements[index] = static_cast<T>(value); });
}

bool Tensor::all(llvm::function_ref<bool(double)> predicate) const {
  for (int64_t i = 0, count = size(); i < count; ++i)
    if (!predicate((*this)[i]))
      return false;
  return true;
}

bool Tensor::isSplat() const {
  return bytes().drop_front(facts(elementType).bytes) ==
         bytes().drop_back(facts(elementType).bytes);
}

std::pair<double, double> Tensor::range() const {
  return visitElements(elementType, storage.get(), [&]<typename T>(T *elements) {
    T least = *elements, greatest = *elements;
    for (T element : llvm::ArrayRef(elements, size())) {
      least = std::min(least, element);
      greatest = std::max(greatest, element);
    }
    return std::pair<double, double>(least, greatest);
  });
}

Tensor Tensor::viewed(DType type, llvm::ArrayRef<int64_t> shape, int64_t byteOffset) const {
  return borrow(type, shape, storage.get() + byteOffset, storage);
}

Tensor Tensor::reshaped(llvm::ArrayRef<int64_t> shape) const {
  assert(elementCount(shape) == size());
  Tensor result = *this;
  result.extents.assign(shape.begin(), shape.end());
  return result;
}

Tensor Tensor::transposed(llvm::ArrayRef<int64_t> permutation) const {
  Shape ownStrides = rowMajorStrides(extents), shape, strides;
  for (int64_t axis : permutation) {
    shape.push_back(extents[axis]);
    strides.push_back(ownStrides[axis]);
  }
  return gathered(shape, strides);
}

Tensor Tensor::broadcast(llvm::ArrayRef<int64_t> shape) const {
  if (size() == elementCount(shape))
    return reshaped(shape);
  Shape strides = rowMajorStrides(extents);
  for (auto [stride, extent] : llvm::zip(strides, extents))
    stride = extent == 1 ? 0 : stride;
  strides.resize(shape.size());
  return gathered(shape, strides);
}

Tensor Tensor::collapsed() const { return isSplat() ? gathered({}, {}) : *this; }

Tensor Tensor::converted(DType type) const {
  return type == elementType ? *this : mapped(type, [](double value) { return value; });
}

Tensor Tensor::mapped(DType type, llvm::function_ref<double(double)> function) const {
  return generate(type, extents, [&](int64_t i) { return function((*this)[i]); });
}

Tensor Tensor::gathered(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> strides,
                        int64_t offset) const {
  Tensor result(elementType, shape);
  visitElements(elementType, storage.get(), [&]<typename T>(T *elements) {
    gatherInto(reinterpret_cast<T *>(result.data()), elements + offset, shape, strides);
  });
  return result;
}

Tensor combine(DType type, const Tensor &lhs, const Tensor &rhs,
               llvm::function_ref<double(double, double)> function) {
  Shape shape = broadcastShapes(lhs.shape(), rhs.shape());
  Tensor left = lhs.broadcast(shape), right = rhs.broadcast(shape);
  return Tensor::generate(type, shape, [&](int64_t i) { return function(left[i], right[i]); });
}

Tensor alongLastAxis(const Tensor &values, int64_t rank) {
  Shape shape(rank, 1);
  shape.back() = values.size();
  return values.reshaped(shape).collapsed();
}

double largestFinite(const Tensor &tensor) {
  double largest = 0;
  for (int64_t i = 0, count = tensor.size(); i < count; ++i)
    if (double value = tensor[i]; std::isfinite(value))
      largest = std::max(largest, std::abs(value));
  return largest;
}

double largestRowMagnitude(const Tensor &tensor) {
  int64_t size = tensor.size(), width = size / tensor.shape().front();
  return visitElements(
      tensor.type(), const_cast<char *>(tensor.bytes().data()), [&](auto *elements) {
        double largest = 0;
        for (auto *row = elements; row != elements + size; row += width)
          largest = std::max(largest, std::transform_reduce(row, row + width, 0.0, std::plus<>(),
                                                            [](double x) { return std::abs(x); }));
        return largest;
      });
}

bool advance(llvm::MutableArrayRef<int64_t> index, llvm::ArrayRef<int64_t> shape) {
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis])
      return true;
    index[axis] = 0;
  }
  return false;
}

} // namespace qc

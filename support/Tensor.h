#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>

namespace qc {

using Shape = llvm::SmallVector<int64_t>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr int64_t maxRank = 8;
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
// Otherwise a fuzzer spends its time on models that are merely large.
constexpr int64_t maxTensorElements = int64_t{1} << 16;
#else
constexpr int64_t maxTensorElements = int64_t{1} << 28;
#endif

enum class DType : uint8_t { I8, U8, I16, U16, I32, I64, F32, F64 };

struct DTypeFacts {
  DType type;
  llvm::StringLiteral name;
  llvm::StringLiteral cName;
  /// NumPy's letter: `i`, `u` or `f`.
  char kind;
  int64_t bytes;
  double lowest;
  double highest;

  bool isFloat() const { return kind == 'f'; }
  bool holds(double value) const {
    return lowest <= value && value <= highest && (isFloat() || value == std::trunc(value));
  }
};

llvm::ArrayRef<DTypeFacts> allDTypes();
const DTypeFacts &facts(DType type);

int64_t elementCount(llvm::ArrayRef<int64_t> shape);
Shape rowMajorStrides(llvm::ArrayRef<int64_t> shape);
/// For shapes of equal rank, or of rank 0.
Shape broadcastShapes(llvm::ArrayRef<int64_t> lhs, llvm::ArrayRef<int64_t> rhs);
/// Refuses a shape from a file that is empty or past our limits.
void checkShape(llvm::ArrayRef<int64_t> shape);
/// As in `int8[1, 49, 10]`.
std::string describe(DType type, llvm::ArrayRef<int64_t> shape);

/// A dense row-major array in the compiler's memory. Copies share their elements.
class Tensor {
public:
  Tensor() = default;
  /// Filled with zeros.
  Tensor(DType type, llvm::ArrayRef<int64_t> shape);

  static Tensor fromBytes(DType type, llvm::ArrayRef<int64_t> shape, llvm::StringRef bytes);
  /// Reads `data` in place. It must be aligned, and outlive the tensor unless `owner` keeps it.
  static Tensor borrow(DType type, llvm::ArrayRef<int64_t> shape, const char *data,
                       const std::shared_ptr<const void> &owner = nullptr);
  static Tensor generate(DType type, llvm::ArrayRef<int64_t> shape,
                         llvm::function_ref<double(int64_t)> element);
  static Tensor scalar(DType type, double value);

  DType type() const { return elementType; }
  llvm::ArrayRef<int64_t> shape() const { return extents; }
  int64_t rank() const { return static_cast<int64_t>(extents.size()); }
  int64_t size() const { return elementCount(extents); }
  llvm::StringRef bytes() const;
  char *data() { return storage.get(); }

  /// A double holds every element type that a graph computes on exactly.
  double operator[](int64_t index) const;
  void set(int64_t index, double value);

  bool all(llvm::function_ref<bool(double)> predicate) const;
  bool isSplat() const;
  /// The least and the greatest element of a tensor of integers.
  std::pair<double, double> range() const;

  /// The same memory from `byteOffset` on, as other elements.
  Tensor viewed(DType type, llvm::ArrayRef<int64_t> shape, int64_t byteOffset = 0) const;
  Tensor reshaped(llvm::ArrayRef<int64_t> shape) const;
  Tensor transposed(llvm::ArrayRef<int64_t> permutation) const;
  Tensor broadcast(llvm::ArrayRef<int64_t> shape) const;
  /// Rank 0 if all elements are equal.
  Tensor collapsed() const;
  /// `type` must hold every element, or be a float.
  Tensor converted(DType type) const;
  Tensor mapped(DType type, llvm::function_ref<double(double)> function) const;
  /// The elements at `offset + dot(index, strides)`, for every index of `shape`.
  Tensor gathered(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> strides,
                  int64_t offset = 0) const;

private:
  DType elementType = DType::F32;
  Shape extents;
  std::shared_ptr<char[]> storage;
};

/// Applies `function` to the broadcast elements of two tensors of equal rank, or of rank 0.
Tensor combine(DType type, const Tensor &lhs, const Tensor &rhs,
               llvm::function_ref<double(double, double)> function);

/// `values`, shaped to broadcast along the last of `rank` axes; rank 0 if they are all equal.
Tensor alongLastAxis(const Tensor &values, int64_t rank);

/// The largest magnitude among the finite elements; 0 if there is none.
double largestFinite(const Tensor &tensor);
/// The largest sum of magnitudes among the parts of `tensor` along its first axis.
double largestRowMagnitude(const Tensor &tensor);

/// Steps `index` through `shape` in row-major order; false once it has wrapped around.
bool advance(llvm::MutableArrayRef<int64_t> index, llvm::ArrayRef<int64_t> shape);

} // namespace qc

#include "compiler/data/Npy.h"

#include "support/Error.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Alignment.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/Regex.h>

using llvm::StringRef;

namespace qc {
namespace {

constexpr size_t magicAndVersion = 8;

/// The header is a Python dictionary.
StringRef field(StringRef header, const std::string &key, const std::string &pattern) {
  llvm::SmallVector<StringRef> groups;
  if (!llvm::Regex("'" + key + "': *" + pattern).match(header, &groups))
    fail("the .npy header has no {} that qcompile can read", key);
  return groups[1];
}

std::string codeOf(const DTypeFacts &type) { return fmt::format("{}{}", type.kind, type.bytes); }

DType parseType(StringRef code) {
  if (code == "b1")
    return DType::U8;
  for (const DTypeFacts &type : allDTypes())
    if (code == codeOf(type))
      return type.type;
  fail("arrays of NumPy type {} are not supported; save this one as float32 or an integer type",
       code);
}

} // namespace

Tensor parseNpy(StringRef contents, const std::shared_ptr<const void> &owner) {
  if (!isNpy(contents) || contents.size() < magicAndVersion + 4)
    fail("this is not a NumPy array");
  bool longHeader = contents[6] > 1;
  const char *length = contents.data() + magicAndVersion;
  size_t start = magicAndVersion + (longHeader ? 4 : 2);
  size_t end = start + (longHeader ? llvm::support::endian::read32le(length)
                                   : llvm::support::endian::read16le(length));
  StringRef header = contents.slice(start, end), data = contents.substr(end);

  StringRef description = field(header, "descr", "'([^']+)'");
  DType type = parseType(description.drop_front());
  Shape shape;
  for (StringRef extent : llvm::split(field(header, "shape", "\\(([0-9, ]*)\\)"), ','))
    if (!extent.trim().empty() && extent.trim().getAsInteger(10, shape.emplace_back()))
      fail("the .npy header's shape is damaged");
  checkShape(shape);
  int64_t width = facts(type).bytes;
  if (std::ssize(data) != elementCount(shape) * width)
    fail("the array is {}, but has {} bytes of data; the file is cut short or damaged",
         describe(type, shape), data.size());

  bool fortran = field(header, "fortran_order", "(True|False)") == "True";
  if (owner && !fortran && description.front() != '>' &&
      llvm::isAddrAligned(llvm::Align(width), data.data()))
    return Tensor::borrow(type, shape, data.begin(), owner);
  Tensor tensor = Tensor::fromBytes(type, fortran ? Shape(llvm::reverse(shape)) : shape, data);
  if (description.front() == '>')
    for (char *element = tensor.data(); element != tensor.data() + data.size(); element += width)
      std::reverse(element, element + width);
  return fortran ? tensor.transposed(Shape(llvm::reverse(llvm::seq(tensor.rank())))) : tensor;
}

std::string toNpy(const Tensor &tensor) {
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{})}}",
                                   codeOf(facts(tensor.type())), fmt::join(tensor.shape(), ", "),
                                   tensor.rank() == 1 ? "," : "");
  size_t start = magicAndVersion + 2, length = llvm::alignTo(start + header.size() + 1, 64) - start;
  std::string text("\x93NUMPY\1\0", magicAndVersion);
  text += {static_cast<char>(length), static_cast<char>(length >> 8)};
  return text + fmt::format("{:<{}}\n", header, length - 1) + tensor.bytes().str();
}

} // namespace qc

#include "compiler/import/pte/Container.h"

#include "compiler/import/Stored.h"
#include "support/Text.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

using llvm::StringRef;

namespace qc::pte {
namespace {

uint64_t numberAt(StringRef bytes, size_t offset, size_t size) {
  uint64_t number = 0;
  llvm::copy(bytes.substr(offset, size), reinterpret_cast<char *>(&number));
  return number;
}

template <typename File>
std::vector<StringRef> segmentsOf(const File &file, StringRef area, StringRef what) {
  std::vector<StringRef> segments;
  for (size_t i = 0; i < countOf(file.segments()); ++i) {
    const Segment &segment = *file.segments()->Get(i);
    if (segments.emplace_back(area.substr(segment.offset(), segment.size())).size() !=
        segment.size())
      fail("{} is cut short; copy or download it again", what);
  }
  return segments;
}

StringRef segmentAt(llvm::ArrayRef<StringRef> segments, size_t index) {
  if (index >= segments.size())
    fail("the file is damaged: there is no segment {}", index);
  return segments[index];
}

} // namespace

Declared typeOf(int64_t code) {
  constexpr int64_t boolCode = 11;
  static const std::map<int64_t, DType> known = {
      {0, DType::U8},  {1, DType::I8},  {2, DType::I16},       {3, DType::I32}, {4, DType::I64},
      {6, DType::F32}, {7, DType::F64}, {boolCode, DType::U8}, {27, DType::U16}};
  if (!known.contains(code))
    fail("tensors of type {} are not supported", code == 5    ? "float16"
                                                 : code == 15 ? "bfloat16"
                                                 : code == 9  ? "complex64"
                                                              : std::to_string(code));
  return {known.at(code), {}, code == boolCode};
}

Container::Container(const Source &source)
    : file(verifiedRoot<ProgramFile>(source.contents, "this .pte")) {
  auto addNames = [&](const auto &owner, llvm::ArrayRef<StringRef> own) {
    for (size_t i = 0; i < countOf(owner.named()); ++i)
      namedData[toText(owner.named()->Get(i)->key())] =
          segmentAt(own, owner.named()->Get(i)->segment());
  };
  bool hasHeader = source.contents.substr(8, 4) == "eh00";
  segments = segmentsOf(
      file, hasHeader ? source.contents.substr(numberAt(source.contents, 24, 8)) : "", "this .pte");
  addNames(file, segments);

  std::vector<std::string> paths = source.options.dataFiles;
  std::error_code ignored;
  for (const Path &beside : {Path(source.path).replace_extension(".ptd"),
                             Path(source.path).replace_filename("_default_external_constant.ptd")})
    if (paths.empty() && std::filesystem::exists(beside, ignored))
      paths.push_back(beside.string());
  for (const std::string &path : paths) {
    StringRef contents = dataFiles.emplace_back(readFile(path))->getBuffer();
    if (contents.substr(4, 8) != "FT01FH01")
      fail("{} is not a .ptd file", path);
    const auto &data = verifiedRoot<DataFile>(contents, path);
    addNames(data, segmentsOf(data, contents.substr(numberAt(contents, 32, 8)), path));
  }
}

StringRef Container::named(StringRef key) const {
  if (!namedData.contains(key))
    throw FinalError(fmt::format("the model's weights are in a .ptd file{}; name that with --data",
                                 dataFiles.empty() ? "" : " other than those given"));
  return namedData.at(key);
}

StringRef Container::partOf(const SegmentParts &parts, size_t index) const {
  element(parts.offsets(), static_cast<int64_t>(index), "constant");
  uint64_t offset = numberAt(
      {reinterpret_cast<const char *>(parts.offsets()->Data()), 8 * (index + 1)}, 8 * index, 8);
  return segmentAt(segments, parts.segment()).substr(offset);
}

Tensor Container::elementsOf(const TensorEntry &entry) const {
  Declared declared = typeOf(entry.type());
  Shape shape = toIntegers(entry.sizes()), order = toIntegers(entry.dim_order());
  checkShape(shape);
  if (order.size() != shape.size() || !mlir::isPermutationVector(order) ||
      entry.storage_offset() != 0)
    fail("the file is damaged: a tensor's layout makes no sense");
  const TensorExtras *extras = entry.extras();
  StringRef bytes;
  if (extras && extras->is_external())
    bytes = named(toText(extras->name()));
  else if (entry.buffer() == 0)
    return {declared.type, shape};
  else if (entry.allocation())
    bytes = partOf(*element(file.initial_states(),
                            extras ? static_cast<int64_t>(extras->mutable_segment()) : 0, "state"),
                   entry.buffer());
  else if (file.constants() && countOf(file.constants()->offsets()) > 0)
    bytes = partOf(*file.constants(), entry.buffer());
  else
    bytes = toBytes(element(file.inline_constants(), entry.buffer(), "constant")->data());
  Tensor stored = tensorFrom(bytes.take_front(elementCount(shape) * facts(declared.type).bytes),
                             declared.type, mlir::applyPermutation(shape, order));
  return mlir::isIdentityPermutation(order)
             ? stored
             : stored.transposed(mlir::invertPermutationVector(order));
}

StringRef Container::payloadOf(const Delegate &delegate) const {
  const Payload &payload = required(delegate.payload());
  return payload.is_in_segment()
             ? segmentAt(segments, payload.index())
             : toBytes(element(file.inline_payloads(), payload.index(), "delegate")->data());
}

Blob::Blob(const Container &container, StringRef payload) : container(container) {
  // Early XNNPACK payloads have no header.
  if (payload.substr(5, 3) == "H00") {
    data = payload.substr(numberAt(payload, 18, 4), numberAt(payload, 22, 8));
    payload = payload.substr(numberAt(payload, 10, 4), numberAt(payload, 14, 4));
  }
  graph.assign(payload.begin(), payload.end());
}

} // namespace qc::pte

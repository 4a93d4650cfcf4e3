#include "compiler/import/pt2/Archive.h"

#include "compiler/import/GraphBuilder.h"
#include "compiler/import/pt2/Pickle.h"
#include "support/Error.h"
#include "support/Text.h"

#include <llvm/ADT/STLExtras.h>

namespace qc::pt2 {
namespace {

using TensorMeta = std::pair<DType, Shape>;

int64_t parseSize(const Json &size) { return size.at("as_int").get<int64_t>(); }

Shape parseSizes(const Json &sizes) { return Shape(llvm::map_range(sizes, parseSize)); }

std::string findRoot(const ZipReader &zip) {
  for (llvm::StringRef name : zip.names()) {
    if (name.consume_back("/archive_format") && !name.contains('/'))
      return name.str() + "/";
    if (name.ends_with("serialized_exported_program.json"))
      fail("this .pt2 is in an early layout; load it and save it again with PyTorch 2.9 or later");
  }
  if (llvm::any_of(zip.names(), [](llvm::StringRef name) { return name.ends_with("/data.pkl"); }))
    fail("this comes from torch.save or TorchScript; write the model with "
         "torch.export.save(torch.export.export(model, inputs), path)");
  fail("this zip archive is not a .pt2 from torch.export.save");
}

Tensor viewOf(const Tensor &storage, const TensorMeta &meta, const Shape &strides, int64_t offset) {
  const auto &[type, shape] = meta;
  int64_t stored = storage.size() / facts(type).bytes;
  auto last = static_cast<double>(offset);
  for (auto [extent, stride] : llvm::zip(shape, strides))
    last += stride < 0 ? INFINITY : static_cast<double>(extent - 1) * static_cast<double>(stride);
  if (offset < 0 || strides.size() != shape.size() || last >= static_cast<double>(stored))
    fail("it is {}, which its {} stored bytes do not hold", describe(type, shape), storage.size());
  if (strides == rowMajorStrides(shape))
    return storage.viewed(type, shape, offset * facts(type).bytes);
  return storage.viewed(type, {stored}).gathered(shape, strides, offset);
}

constexpr llvm::StringLiteral rebuildTensor = "torch._utils._rebuild_tensor_v2";

/// What a tensor subclass of torchao's is pickled with. `torch.NAME` covers types and storages.
bool rebuildsTensors(llvm::StringRef global) {
  return llvm::is_contained<llvm::StringRef>({rebuildTensor, "torch._tensor._rebuild_from_type_v2",
                                              "torch._utils._rebuild_wrapper_subclass",
                                              "torch.serialization._get_layout",
                                              "collections.OrderedDict"},
                                             global) ||
         global.starts_with("torchao.") || global.rsplit('.').first == "torch";
}

/// From the arguments of `rebuildTensor`: storage, offset, sizes and strides.
Tensor rebuild(const ZipReader &saved, const Pickle::Item &arguments) {
  static const std::map<std::string, DType> storages = {
      {"torch.ByteStorage", DType::U8},   {"torch.CharStorage", DType::I8},
      {"torch.ShortStorage", DType::I16}, {"torch.IntStorage", DType::I32},
      {"torch.LongStorage", DType::I64},  {"torch.FloatStorage", DType::F32},
      {"torch.DoubleStorage", DType::F64}};
  const std::string &kind = arguments[0][1].text, &key = arguments[0][2].text;
  if (!storages.contains(kind))
    fail("it is in a {}, which is not supported", toPrintable(kind));
  auto numbers = [](const Pickle::Item &tuple) {
    return Shape(llvm::map_range(tuple.parts, [](const Pickle::Item *n) { return n->number; }));
  };
  checkShape(numbers(arguments[2]));
  return viewOf(saved.map("archive/data/" + key), {storages.at(kind), numbers(arguments[2])},
                numbers(arguments[3]), arguments[1].number);
}

} // namespace

DType parseDType(const Json &code) {
  static const std::map<int, DType> known = {{1, DType::U8},  {2, DType::I8},  {3, DType::I16},
                                             {4, DType::I32}, {5, DType::I64}, {7, DType::F32},
                                             {8, DType::F64}, {12, DType::U8}, {28, DType::U16}};
  static const std::map<int, std::string> others = {
      {6, "float16"}, {10, "complex64"}, {13, "bfloat16"}};
  int number = code.get<int>();
  if (!known.contains(number))
    fail("tensors of type {} are not supported",
         others.contains(number) ? others.at(number) : std::to_string(number));
  return known.at(number);
}

Json parseJson(llvm::StringRef text) {
  // Copying and comparing recurse.
  constexpr int deepest = 20 * maxNesting;
  int depth = 0;
  bool isInString = false;
  for (size_t i = 0; i < text.size(); ++i) {
    isInString ^= text[i] == '"';
    i += isInString && text[i] == '\\';
    if (!isInString)
      depth += (text[i] == '{' || text[i] == '[') - (text[i] == '}' || text[i] == ']');
    if (depth > deepest)
      fail("the graph's JSON is nested more than {} deep", deepest);
  }
  return Json::parse(text);
}

bool isBool(const Json &code) { return code == 12; }

Archive::Archive(const Path &path) : zip(path), root(findRoot(zip)) {
  if (zip.contains(root + "data/weights/model.pt"))
    fail("this .pt2 keeps its weights in a pickle; load it and save it again with PyTorch 2.9 or "
         "later");
  if (zip.contains(root + "byteorder") && zip.read(root + "byteorder") != "little")
    fail("this .pt2 was written on a big-endian machine");
  model = parseJson(zip.read(root + "models/model.json"));
  if (int major = model.at("schema_version").at("major").get<int>(); major != 8)
    fail("this .pt2 has schema version {}, and qcompile reads version 8", major);
  for (const char *kind : {"weights", "constants"}) {
    std::string folder = fmt::format("{}data/{}/", root, kind);
    Json config = parseJson(zip.read(fmt::format("{}model_{}_config.json", folder, kind)));
    for (auto &entry : config.at("config").items()) {
      entry.value()["path_name"] = folder + entry.value().at("path_name").get<std::string>();
      payloads[entry.key()] = std::move(entry.value());
    }
  }
}

const Json &Archive::payloadOf(const std::string &name) const {
  if (!payloads.contains(name))
    fail("the file has no data for \"{}\"", name);
  return payloads.at(name);
}

std::string Archive::overlapping(const std::string &name) const {
  for (const auto &[other, payload] : payloads)
    if (other != name && payload.at("path_name") == payloadOf(name).at("path_name") &&
        payload.at("tensor_meta") != payloadOf(name).at("tensor_meta"))
      return other;
  return "";
}

Tensor Archive::tensor(const std::string &name) const {
  const Json &payload = payloadOf(name);
  if (payload.at("use_pickle").get<bool>())
    fail("\"{}\" is pickled; saving ep.run_decompositions({{}}) gives raw tensors", name);
  const Json &meta = payload.at("tensor_meta");
  TensorMeta parsed{parseDType(meta.at("dtype")), parseSizes(meta.at("sizes"))};
  checkShape(parsed.second);
  Tensor storage = zip.map(payload.at("path_name").get<std::string>());
  // PyTorch writes no bytes for a tensor without data, and loads it as zeros.
  if (storage.size() == 0)
    return {parsed.first, parsed.second};
  return withContext("\"" + name + "\"", [&] {
    return viewOf(storage, parsed, parseSizes(meta.at("strides")),
                  parseSize(meta.at("storage_offset")));
  });
}

Tensor Archive::innerTensor(const std::string &name, const std::string &attribute) const {
  // The payload is what torch.save writes: a zip of its own.
  TemporaryFolder folder;
  writeFile(folder / "saved", zip.read(payloadOf(name).at("path_name").get<std::string>()));
  try {
    ZipReader saved(folder / "saved");
    Pickle pickle(saved.read("archive/data.pkl"), rebuildsTensors);
    // The root is a call whose last argument holds the subclass's attributes.
    const Pickle::Item *call = pickle.root()[1][3].find(attribute);
    if (!call || (*call)[0].text != rebuildTensor)
      fail("it has no plain tensor called {}", toPrintable(attribute));
    return rebuild(saved, (*call)[1]);
  } catch (const Error &error) {
    fail("\"{}\": {}; saving ep.run_decompositions({{}}) gives raw tensors", name, error.what());
  }
}

} // namespace qc::pt2

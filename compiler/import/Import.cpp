#include "compiler/import/Import.h"

#include "support/Error.h"
#include "support/Text.h"
#include "support/Zip.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SHA256.h>

using namespace mlir;

namespace qc {
namespace {

using Importer = OwnedModule (*)(MLIRContext &, const Source &);

Importer importerOf(StringRef contents) {
  StringRef identifier = contents.substr(4, 4);
  if (identifier == "TFL3")
    return importTflite;
  if (identifier == "ET12")
    return importPte;
  if (isZip(contents))
    return importPt2;
  if (contents.empty())
    fail("the file is empty");
  if (contents.starts_with("version https://git-lfs"))
    fail("this is a Git LFS pointer, not the model; fetch the model with `git lfs pull`");
  if (identifier == "FT01")
    fail("this is a .ptd, which holds only weights; give the .pte, and this file with --data");
  if (identifier == "ORTM")
    fail("this is in ONNX Runtime's own format; give the .onnx that it was made from");
  if (contents.starts_with("GGUF"))
    fail("this is a GGUF file, which holds no graph; export the model from PyTorch or to ONNX");
  // A protobuf has no mark, but ONNX's starts with its version.
  if (contents.size() > 2 && contents[0] == '\x08' && contents[1] > 0)
    return importOnnx;
  if (!contents.contains('\0') && contents.contains("func.func"))
    return importMlir;
  fail("this is not a model that qcompile reads: a .pt2 from torch.export.save, a .pte, a .tflite, "
       "an .onnx, or qcompile's own .mlir");
}

/// Only a .pt2 says how its shapes follow from a size.
OwnedModule importContents(MLIRContext &context, const Source &source) {
  Importer importer = importerOf(source.contents);
  const ImportOptions &options = source.options;
  if (!options.method.empty() && importer != importPte && importer != importTflite)
    throw UsageError("--method is for a .pte or a .tflite");
  if (!options.dataFiles.empty() && importer != importPte)
    throw UsageError("--data is for a .pte");
  std::optional<graph::SizeRange> range;
  for (const ShapeRequest &request : options.shapes)
    for (graph::SizeRange extent : request.extents)
      if (extent.least < extent.bound && importer != importPt2 && importer != importMlir) {
        if (range && (range->least != extent.least || range->bound != extent.bound))
          throw UsageError("only one size may vary, so each range in --shape must be the same");
        range = extent;
      }
  if (!range)
    return importer(context, source);
  return withDynamicSize(context, *range, [&](int64_t size) {
    ImportOptions fixed = options;
    for (ShapeRequest &request : fixed.shapes)
      for (graph::SizeRange &extent : request.extents)
        extent = extent.least < extent.bound ? graph::SizeRange{size, size} : extent;
    return importer(context, {source.path, source.contents, fixed});
  });
}

Port portOf(Value value, DictionaryAttr attributes, const std::string &defaultName) {
  Port port{defaultName, dtypeOf(value), Shape(shapeOf(value)), std::nullopt};
  if (!attributes)
    return port;
  if (auto name = attributes.getAs<StringAttr>(graph::nameAttribute); name && !name.empty())
    port.name = toPrintable(name);
  if (auto axis = attributes.getAs<IntegerAttr>(graph::sizedAxisAttribute))
    port.sizedAxis = axis.getValue().getSExtValue();
  auto scale = attributes.getAs<FloatAttr>(graph::scaleAttribute);
  auto zeroPoint = attributes.getAs<IntegerAttr>(graph::zeroPointAttribute);
  if (scale && zeroPoint && std::isfinite(scale.getValueAsDouble()))
    port.quantization = {scale.getValueAsDouble(), zeroPoint.getValue().getSExtValue()};
  return port;
}

void checkRequests(const Model &model, ArrayRef<ShapeRequest> requests) {
  auto names = llvm::map_to_vector(model.inputs, [](const Port &port) { return port.name; });
  for (const ShapeRequest &request : requests)
    if (!llvm::is_contained(names, request.input))
      throw UsageError(fmt::format("--shape names \"{}\", and the inputs are {}",
                                   toPrintable(request.input), fmt::join(names, ", ")));
  for (const Port &port : model.inputs)
    if (const ShapeRequest *request = findRequest(requests, port.name, port.shape.size()))
      for (auto [axis, wanted] : llvm::enumerate(request->extents))
        if (wanted.bound != port.shape[axis])
          throw UsageError(fmt::format("--shape cannot change axis {} of \"{}\", {}", axis,
                                       port.name, port.describe()));
}

} // namespace

ShapeRequest parseShapeRequest(StringRef text) {
  auto [input, extents] = text.rsplit('=');
  ShapeRequest request{input.str(), {}};
  for (StringRef extent : llvm::split(extents, ',')) {
    auto [least, bound] = extent.trim().split("..");
    graph::SizeRange &range = request.extents.emplace_back();
    if (least.getAsInteger(10, range.least) ||
        (extent.contains("..") ? bound : least).getAsInteger(10, range.bound) || range.least < 1 ||
        range.least > range.bound || range.bound > maxTensorElements)
      throw UsageError(
          fmt::format("--shape takes an input's name and a size or a range for each axis, as in "
                      "tokens=1,1..128, and not {}",
                      toPrintable(text)));
  }
  return request;
}

const ShapeRequest *findRequest(ArrayRef<ShapeRequest> requests, StringRef input, size_t rank) {
  for (const ShapeRequest &request : llvm::reverse(requests))
    if (request.input == input) {
      if (request.extents.size() != rank)
        throw UsageError(fmt::format("--shape gives \"{}\" {} axes, and it has {}",
                                     toPrintable(input), request.extents.size(), rank));
      return &request;
    }
  return nullptr;
}

std::optional<Shape> ImportOptions::shapeOf(StringRef input, size_t position,
                                            Shape declared) const {
  const ShapeRequest *request = findRequest(shapes, input, declared.size());
  auto named = llvm::find_if(examples, [&](const Example &each) { return each.name == input; });
  position = named == examples.end() ? position : named - examples.begin();
  std::optional<Shape> example =
      position < examples.size() ? examples[position].shape : std::nullopt;
  for (auto [axis, extent] : llvm::enumerate(declared)) {
    size_t fromEnd = declared.size() - axis;
    if (extent >= 0)
      continue;
    if (!request && !example)
      return std::nullopt;
    extent = request                      ? request->extents[axis].bound
             : fromEnd <= example->size() ? (*example)[example->size() - fromEnd]
                                          : 1;
  }
  return declared;
}

size_t ImportOptions::methodAmong(ArrayRef<std::string> names, StringRef usual) const {
  if (method.empty() && names.size() == 1)
    return 0;
  if (names.empty())
    fail("the model has no methods that take an input");
  if (const auto *found = llvm::find(names, method.empty() ? usual : method); found != names.end())
    return found - names.begin();
  throw UsageError("choose with --method among " + toPrintable(llvm::join(names, ", ")));
}

void readPorts(Model &model) {
  func::FuncOp function = model.function();
  model.inputs.clear();
  model.outputs.clear();
  Value size = graph::sizeArgument(function);
  model.sizeRange = size ? graph::rangeOfSize(size) : std::nullopt;
  for (auto [i, input] : llvm::enumerate(graph::inputsOf(function)))
    model.inputs.push_back(portOf(input, function.getArgAttrDict(i), fmt::format("input{}", i)));
  for (auto [i, output] : llvm::enumerate(graph::outputsOf(function)))
    model.outputs.push_back(
        portOf(output, function.getResultAttrDict(i), fmt::format("output{}", i)));
}

Model importModel(MLIRContext &context, const Path &path, const ImportOptions &options) {
  auto file = readFile(path);
  Model model;
  model.module = withContext(
      path.string(), [&] { return importContents(context, {path, file->getBuffer(), options}); });
  model.fileName = toPrintable(path.filename().string());
  model.hash = llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(file->getBuffer())),
                           /*LowerCase=*/true);
  readPorts(model);
  if (model.inputs.empty() || model.outputs.empty())
    fail("{}: the model has no {}", path.string(), model.inputs.empty() ? "inputs" : "outputs");
  for (const Port &port : llvm::concat<Port>(model.inputs, model.outputs))
    if (port.type == DType::F64)
      fail("{}: \"{}\" is {}; inputs and outputs are float32 or integers", path.string(), port.name,
           port.describe());
  checkRequests(model, options.shapes);
  return model;
}

} // namespace qc

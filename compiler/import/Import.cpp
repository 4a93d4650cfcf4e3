#include "compiler/import/Import.h"

#include "support/Error.h"
#include "support/Text.h"
#include "support/Zip.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SHA256.h>

using namespace mlir;

namespace qc {
namespace {

OwnedModule importContents(MLIRContext &context, const Path &path, StringRef contents) {
  StringRef identifier = contents.substr(4, 4);
  if (identifier == "TFL3")
    return importTflite(context, contents);
  if (isZip(contents))
    return importPt2(context, path);
  if (contents.empty())
    fail("the file is empty");
  if (contents.starts_with("version https://git-lfs"))
    fail("this is a Git LFS pointer, not the model; fetch the model with `git lfs pull`");
  if (identifier == "ET12")
    fail("this is an ExecuTorch program; give the .pt2 that it was lowered from");
  if (!contents.contains('\0') && contents.contains("func.func"))
    return importMlir(context, contents);
  fail("this is not a model that qcompile reads: a .pt2 from torch.export.save, a .tflite, or "
       "qcompile's own .mlir");
}

Port portOf(Value value, DictionaryAttr attributes, const std::string &defaultName) {
  Port port{defaultName, dtypeOf(value), Shape(shapeOf(value)), std::nullopt};
  if (!attributes)
    return port;
  if (auto name = attributes.getAs<StringAttr>(graph::nameAttribute); name && !name.empty())
    port.name = toPrintable(name);
  auto scale = attributes.getAs<FloatAttr>(graph::scaleAttribute);
  auto zeroPoint = attributes.getAs<IntegerAttr>(graph::zeroPointAttribute);
  if (scale && zeroPoint && std::isfinite(scale.getValueAsDouble()))
    port.quantization = {scale.getValueAsDouble(), zeroPoint.getValue().getSExtValue()};
  return port;
}

} // namespace

void readPorts(Model &model) {
  func::FuncOp function = model.function();
  model.inputs.clear();
  model.outputs.clear();
  for (auto [i, input] : llvm::enumerate(function.getArguments()))
    model.inputs.push_back(portOf(input, function.getArgAttrDict(i), fmt::format("input{}", i)));
  for (auto [i, output] : llvm::enumerate(function.front().getTerminator()->getOperands()))
    model.outputs.push_back(
        portOf(output, function.getResultAttrDict(i), fmt::format("output{}", i)));
}

Model importModel(MLIRContext &context, const Path &path) {
  auto file = readFile(path);
  Model model;
  model.module =
      withContext(path.string(), [&] { return importContents(context, path, file->getBuffer()); });
  model.fileName = toPrintable(path.filename().string());
  model.hash = llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(file->getBuffer())),
                           /*LowerCase=*/true);
  readPorts(model);
  if (model.inputs.empty() || model.outputs.empty())
    fail("{}: the model has no {}", path.string(), model.inputs.empty() ? "inputs" : "outputs");
  auto check = [&](const Port &port, bool holdsIndices) {
    if (facts(port.type).bytes > 4 && (!holdsIndices || port.type != DType::I64))
      fail("{}: \"{}\" is {}; inputs and outputs are float32, or integers of up to 32 bits, and "
           "only an embedding takes int64",
           path.string(), port.name, describe(port.type, port.shape));
  };
  for (auto [port, input] : llvm::zip_equal(model.inputs, model.function().getArguments()))
    check(port, llvm::all_of(input.getUsers(), llvm::IsaPred<graph::EmbeddingOp>));
  for (const Port &port : model.outputs)
    check(port, false);
  return model;
}

} // namespace qc

#include "compiler/data/Outputs.h"

#include "compiler/data/Npy.h"
#include "support/Error.h"
#include "support/Text.h"
#include "support/Zip.h"

namespace qc {
namespace {

/// The last axis that has one position for each label; -1 if there is none.
int64_t classAxis(const Port &port, size_t labels) {
  Shape shape = port.atSize(0).shape;
  return shape.rend() - llvm::find(llvm::reverse(shape), static_cast<int64_t>(labels)) - 1;
}

std::string describeValues(const Port &port, const Tensor &tensor) {
  constexpr int64_t mostShown = 24;
  auto list = [&](auto toNumber) {
    std::string text;
    for (int64_t i = 0; i < std::min(tensor.size(), mostShown); ++i)
      text += fmt::format(" {:.6g}", toNumber(tensor[i]));
    return text + (tensor.size() > mostShown ? " ... (--output saves all)\n" : "\n");
  };
  if (!port.quantization)
    return " " + list([](double value) { return value; });
  return "  codes:" + list([](double code) { return code; }) +
         "  real: " + list([&](double code) { return port.quantization->toReal(code); });
}

std::string describeClasses(const Port &port, const Tensor &scores,
                            llvm::ArrayRef<std::string> labels) {
  Shape axes = llvm::to_vector(llvm::seq(scores.rank()));
  auto *moved = axes.begin() + classAxis(port, labels.size());
  std::rotate(moved, moved + 1, axes.end());
  Tensor tensor = scores.transposed(axes);
  constexpr size_t mostShown = 5;
  std::string text;
  int64_t classes = std::ssize(labels);
  for (int64_t start = 0; start < tensor.size(); start += classes) {
    if (tensor.size() > classes)
      text += fmt::format(" row {}\n", start / classes);
    auto score = [&](int64_t i) {
      return port.quantization.value_or(Quantization()).toReal(tensor[start + i]);
    };
    Shape order = llvm::to_vector(llvm::seq(classes));
    // NaN comes last, and of equal scores the lower class first.
    auto rank = [&](int64_t i) { return std::pair(-std::fmax(score(i), -INFINITY), i); };
    llvm::sort(order, [&](int64_t lhs, int64_t rhs) { return rank(lhs) < rank(rhs); });
    for (int64_t i : llvm::ArrayRef(order).take_front(mostShown))
      text += fmt::format("  {:8.4f}  {} (class {})\n", score(i), labels[i], i);
  }
  return text;
}

} // namespace

void writeNpz(const Path &path, llvm::ArrayRef<Sample> results, bool withSampleAxis) {
  std::vector<std::pair<std::string, std::string>> entries;
  for (auto [index, first] : llvm::enumerate(results.front())) {
    std::string bytes;
    for (const Sample &result : results) {
      if (result[index].shape() != first.shape())
        fail("output {} changes its size between samples, so one array cannot hold it", index);
      bytes += result[index].bytes();
    }
    Shape shape(first.shape());
    if (withSampleAxis)
      shape.insert(shape.begin(), std::ssize(results));
    entries.emplace_back(fmt::format("output{}.npy", index),
                         toNpy(Tensor::borrow(first.type(), shape, bytes.data())));
  }
  TemporaryFolder scratch;
  writeZip(scratch / "results.npz", entries);
  publish(std::filesystem::absolute(path).parent_path(),
          {{path.filename().string(), readFile(scratch / "results.npz")->getBuffer().str()}});
}

std::vector<std::string> readLabels(const Path &path, const Model &model) {
  auto file = readFile(path);
  std::vector<std::string> labels;
  for (llvm::StringRef line :
       withContext(path.string(), [&] { return splitLines(file->getBuffer().rtrim()); }))
    labels.push_back(toPrintable(line.trim()));
  auto outputs = llvm::map_to_vector(
      model.outputs, [](const Port &port) { return describe(port.type, port.shape); });
  if (llvm::all_of(model.outputs,
                   [&](const Port &port) { return classAxis(port, labels.size()) < 0; }))
    fail("{} has {} lines, but the model gives {}; it needs one name a line for each class, in "
         "order",
         path.string(), labels.size(), fmt::join(outputs, " and "));
  return labels;
}

std::string describeOutputs(const Model &model, llvm::ArrayRef<Sample> results,
                            llvm::ArrayRef<std::string> labels) {
  std::string text;
  for (auto [index, result] : llvm::enumerate(results))
    for (auto [port, tensor] : llvm::zip_equal(model.outputs, result)) {
      text += fmt::format("{}output \"{}\", {}\n",
                          results.size() > 1 ? fmt::format("sample {}, ", index) : "", port.name,
                          describe(port.type, tensor.shape()));
      text += !labels.empty() && classAxis(port, labels.size()) >= 0
                  ? describeClasses(port, tensor, labels)
                  : describeValues(port, tensor);
    }
  return text;
}

} // namespace qc

#include "codegen/c/Spelling.h"
#include "compiler/data/Inputs.h"
#include "compiler/interpreter/Runner.h"
#include "compiler/package/Sources.h"
#include "support/Error.h"

#include <bit>
#include <set>

namespace qc {
namespace {

using Kind = c::Parameter::Kind;

std::string printArray(const Library &library, const std::string &name, const Tensor &values) {
  constexpr int64_t perLine = 12;
  std::string text =
      fmt::format("{}static const {} {}[] = {{", inSection(library.settings.weightsSection),
                  facts(values.type()).cName.data(), name);
  for (int64_t i = 0; i < values.size(); ++i)
    text += (i % perLine == 0 ? "\n  " : " ") + c::literal(values.type(), values[i]) + ",";
  return text + "\n};\n";
}

/// Zero unless a layer is inexact. Later layers may widen such a layer's error, so this is loose.
double toleranceOf(const Library &library, const Tensor &expected) {
  if (llvm::none_of(library.function().getOps<graph::LayerOp>(), graph::isInexact))
    return 0;
  return facts(expected.type()).isFloat() ? 0.02 * largestFinite(expected) + 1e-6 : 4;
}

/// Loud noise can saturate a classifier, whose answer then hides faults. So this tries quieter
/// inputs too, and takes the answer that has the most different values.
std::pair<Sample, Sample> mostTellingSample(const Library &library) {
  constexpr int tries = 8;
  constexpr size_t enough = 12;
  std::pair<Sample, Sample> best;
  size_t most = 0;
  double volume = 1;
  for (Sample &inputs : randomSamples(library.model, tries)) {
    for (auto [tensor, port] : llvm::zip_equal(inputs, library.model.inputs)) {
      double silence = port.quantization ? static_cast<double>(port.quantization->zeroPoint) : 0;
      tensor = tensor.mapped(tensor.type(), [&, real = facts(port.type).isFloat()](double x) {
        return silence + (real ? x * volume : std::round((x - silence) * volume));
      });
    }
    Sample outputs = Runner(library.model, library.function()).run(inputs);
    std::set<int64_t> values;
    for (const Tensor &output : outputs)
      for (int64_t i = 0; i < output.size() && values.size() < enough; ++i)
        values.insert(std::bit_cast<int64_t>(output[i]));
    if (values.size() > most) {
      best = {inputs, outputs};
      most = values.size();
    }
    if (most >= enough)
      break;
    volume *= 0.6;
  }
  return best;
}

} // namespace

c::Parameters selfTestParameters(const Library &library) {
  c::Parameters parameters = library.parameters;
  llvm::erase_if(parameters, [](const c::Parameter &each) {
    return each.kind == Kind::Size || each.kind == Kind::Input;
  });
  return parameters;
}

std::string printSelfTest(const Library &library) {
  auto [inputs, outputs] = mostTellingSample(library);
  c::Parameters arguments = library.parameters;
  for (c::Parameter &argument : arguments)
    if (argument.kind == Kind::Size)
      argument.name = std::to_string(library.model.sizeOfRun(inputs));
  auto *firstOutput = arguments.data() + (arguments.size() - outputs.size());
  std::string reset = library.stateBytes > 0 ? fmt::format("  {}_reset({});\n", library.name(),
                                                           c::names(c::resetParameters(arguments)))
                                             : "";

  std::string data, before = reset, after = reset;
  for (auto [i, tensor] : llvm::enumerate(outputs)) {
    std::string expected = fmt::format("{}_expected{}", library.name(), i),
                found = firstOutput[i].name;
    data += printArray(library, expected, tensor);
    double tolerance = toleranceOf(library, tensor);
    std::string passes = tolerance == 0 ? fmt::format("{}[i] == {}[i]", found, expected)
                                        : fmt::format("IS_NEAR({}[i], {}[i], {})", found, expected,
                                                      c::literal(DType::F32, tolerance));
    if (!tensor.all([](double value) { return !std::isnan(value); }))
      passes += fmt::format(" || {0}[i] != {0}[i]", expected);
    after += fmt::format("  for (int32_t i = 0; i < {}; ++i)\n    if (!({}))\n      return 1;\n",
                         tensor.size(), passes);
  }
  std::string lastArena = arguments[library.settings.fastRam ? 1 : 0].name;
  for (auto [i, tensor] : llvm::enumerate(inputs)) {
    std::string stored = fmt::format("{}_input{}", library.name(), i);
    data += printArray(library, stored, tensor);
    if (library.settings.overwriteInput)
      before +=
          fmt::format("  for (int32_t i = 0; i < {}; ++i)\n    {}({})[i] = {}[i];\n", tensor.size(),
                      library.macro(fmt::format("INPUT{}", i)), lastArena, stored);
    else
      (firstOutput - inputs.size())[i].name = stored;
  }
  return fmt::format(R"(
#include "{name}.h"

#define QC_INFINITY (1.0f / 0.0f)
#define IS_NEAR(found, expected, tolerance) \
  ((found) >= (expected) - (tolerance) && (found) <= (expected) + (tolerance))

{data}
int {name}_self_test({parameters}) {{
{before}  if ({name}_run({arguments}) != 0)
    return 1;
{after}  return 0;
}}
)",
                     fmt::arg("name", library.name()), fmt::arg("data", data),
                     fmt::arg("before", before), fmt::arg("after", after),
                     fmt::arg("parameters", c::declarations(selfTestParameters(library))),
                     fmt::arg("arguments", c::names(arguments)));
}

} // namespace qc

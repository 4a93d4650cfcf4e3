#include "codegen/c/Spelling.h"
#include "compiler/package/Sources.h"
#include "support/Error.h"
#include "support/Text.h"

namespace qc {
namespace {

std::string printPorts(const Library &library, llvm::ArrayRef<Port> ports, llvm::StringRef kind) {
  std::string text =
      fmt::format("#define {} {}\n", library.macro(kind.str() + "_COUNT"), ports.size());
  for (auto [index, port] : llvm::enumerate(ports)) {
    Quantization quantization = port.quantization.value_or(Quantization());
    // C has no empty initializer.
    Shape shape = port.shape.empty() ? Shape{1} : port.shape;
    text += fmt::format(R"(
/* "{name}": {type}, row-major: the last axis is contiguous. */
#define {port}_BYTES {bytes}
#define {port}_RANK {rank}
#define {port}_SHAPE {{{shape}}}
#define {port}_SCALE {scale}
#define {port}_ZERO_POINT ({zero_point})
)",
                        fmt::arg("name", toCommentText(port.name)),
                        fmt::arg("type", describe(port.type, port.shape)),
                        fmt::arg("port", library.macro(fmt::format("{}{}", kind, index))),
                        fmt::arg("bytes", port.bytes()), fmt::arg("rank", shape.size()),
                        fmt::arg("shape", fmt::to_string(fmt::join(shape, ", "))),
                        fmt::arg("scale", c::literal(DType::F32, quantization.scale)),
                        fmt::arg("zero_point", quantization.zeroPoint));
  }
  return text;
}

std::string printInputPlaces(const Library &library) {
  std::string text, arena = library.settings.fastRam ? "slow_arena" : "arena";
  for (auto [index, offset] : llvm::enumerate(library.inputOffsets))
    text += fmt::format("#define {0}({1}) (({2} *)(void *)((char *)({1}) + {3}))\n",
                        library.macro(fmt::format("INPUT{}", index)), arena,
                        facts(library.model.inputs[index].type).cName.data(), offset);
  return text.empty() ? "" : "\n/* Write each input here before every run. */\n" + text;
}

std::string prototype(const Library &library, llvm::StringRef function, const Words &parameters) {
  return c::wrapped(
      fmt::format("int {}_{}({});", library.name(), function, fmt::join(parameters, ", ")), 0);
}

} // namespace

std::string printHeader(const Library &library, const Words &runParameters) {
  const Settings &settings = library.settings;
  const Target &target = library.target();
  return fmt::format(
      R"(
#ifndef {NAME}QCOMPILE_H
#define {NAME}QCOMPILE_H

#include <stdint.h>

/* The library is for {description}.{caveat} */
#define {NAME}TARGET "{target}"
#define {NAME}QCOMPILE_VERSION "{version}"
#define {NAME}MODEL_SHA256 "{hash}"

/* Scratch memory: any contents on entry, and free for other use between calls. */
#define {NAME}ARENA_BYTES {arena}
#define {NAME}ARENA_ALIGN {alignment}
{slow_arena}
/* For gcc and clang, as in `static unsigned char arena[{NAME}ARENA_BYTES] {NAME}ARENA_ATTRIBUTES`. */
#define {NAME}ARENA_ATTRIBUTES {section}__attribute__((aligned({NAME}ARENA_ALIGN)))

/* An element stands for the real number (element - ZERO_POINT) * SCALE. */
{inputs}{input_places}
{outputs}
#ifdef __cplusplus
extern "C" {{
#endif

/* Runs the model once, and returns 0; or 1, with nothing written, if an index is outside its
 * embedding's table. The caller owns every buffer. Inputs are {input_use}, and
 * neither an output nor the arena may overlap another buffer. Inputs and outputs need only the
 * alignment of their elements. Threads may call this at once, each with its own arena. */
{prototype}{self_test}
#ifdef {NAME}LAYER_HOOK
/* Yours to define, if you compile the library with this macro. It sees each layer's result, whole
 * or a row at a time, and is the place to count cycles or feed a watchdog. */
void {name}_layer_done(int layer, const void *result, int32_t bytes);
#endif

#ifdef __cplusplus
}}
#endif

#endif
)",
      fmt::arg("NAME", library.macro("")), fmt::arg("name", library.name()),
      fmt::arg("description", library.target().description),
      fmt::arg("target", library.target().name), fmt::arg("version", QCOMPILE_VERSION),
      fmt::arg("hash", library.model.hash), fmt::arg("arena", library.arenaBytes),
      fmt::arg("alignment", library.target().alignment),
      fmt::arg("inputs", printPorts(library, library.model.inputs, "INPUT")),
      fmt::arg("outputs", printPorts(library, library.model.outputs, "OUTPUT")),
      fmt::arg("caveat", target.caveat.empty() ? "" : "\n * " + target.caveat),
      fmt::arg(
          "slow_arena",
          settings.fastRam
              ? fmt::format(
                    "/* The less busy part of it, with the same alignment. */\n#define {} {}\n",
                    library.macro("SLOW_ARENA_BYTES"), library.slowArenaBytes)
              : ""),
      fmt::arg("section", inSection(settings.arenaSection)),
      fmt::arg("input_places", printInputPlaces(library)),
      fmt::arg("input_use", settings.overwriteInput ? "used up" : "only read"),
      fmt::arg("self_test",
               settings.selfTest
                   ? "\n/* Runs a stored input, and returns 0 if the outputs are the stored "
                     "answer. */\n" +
                         prototype(library, "self_test", selfTestParameters(library, runParameters))
                   : ""),
      fmt::arg("prototype", prototype(library, "run", runParameters)));
}

} // namespace qc

#include "codegen/c/RuntimeStub.h"
#include "codegen/c/Spelling.h"
#include "compiler/package/Sources.h"
#include "support/Error.h"
#include "support/Text.h"

#include <llvm/ADT/SetVector.h>

namespace qc {
namespace {

std::string printPorts(const Library &library, llvm::ArrayRef<Port> ports, llvm::StringRef kind) {
  std::string text =
      fmt::format("#define {} {}\n", library.macro(kind.str() + "_COUNT"), ports.size());
  for (auto [index, port] : llvm::enumerate(ports)) {
    Quantization quantization = port.quantization.value_or(Quantization());
    // C has no empty initializer.
    Shape shape = port.shape.empty() ? Shape{1} : port.shape;
    text +=
        fmt::format(R"(
/* "{name}": {type}, row-major: the last axis is contiguous. */
#define {port}_BYTES {bytes}
#define {port}_RANK {rank}
#define {port}_SHAPE {{{shape}}}
#define {port}_SCALE {scale}
#define {port}_ZERO_POINT ({zero_point})
)",
                    fmt::arg("name", toCommentText(port.name)), fmt::arg("type", port.describe()),
                    fmt::arg("port", library.macro(fmt::format("{}{}", kind, index))),
                    fmt::arg("bytes", port.bytes()), fmt::arg("rank", shape.size()),
                    fmt::arg("shape", fmt::to_string(fmt::join(shape, ", "))),
                    fmt::arg("scale", c::literal(DType::F32, quantization.scale)),
                    fmt::arg("zero_point", quantization.zeroPoint));
    if (port.sizedAxis)
      text +=
          fmt::format("#define {} {}\n", library.macro(fmt::format("{}{}_SIZED_AXIS", kind, index)),
                      *port.sizedAxis);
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

std::string prototype(const Library &library, llvm::StringRef result, llvm::StringRef function,
                      const std::string &parameters) {
  return c::wrapped(fmt::format("{} {}_{}({});", result, library.name(), function, parameters), 0);
}

/// The macros that only some models have.
std::string printOptionalMacros(const Library &library) {
  std::string text;
  auto define = [&](llvm::StringRef comment, llvm::StringRef suffix, int64_t value) {
    text +=
        fmt::format("{}#define {} {}\n", comment.empty() ? "" : "\n/* " + comment.str() + " */\n",
                    library.macro(suffix), value);
  };
  if (library.settings.fastRam)
    define("The less busy part of it, with the same alignment.", "SLOW_ARENA_BYTES",
           library.slowArenaBytes);
  if (library.target().isGpu())
    define("The shaders that one run starts.", "DISPATCHES", std::ssize(library.layers));
  else if (library.stateBytes > 0)
    define("Memory that lasts between runs, with the arena's alignment. It may be copied.",
           "STATE_BYTES", library.stateBytes);
  if (library.settings.weightsFile) {
    define("The size of " + library.name() + "_weights.bin, and the alignment that its bytes need.",
           "WEIGHTS_BYTES", library.weightBytes);
    define("", "WEIGHTS_ALIGN", library.target().isGpu() ? 4 : library.target().alignment);
  }
  if (library.target().threads > 1)
    define("The most threads that one run can use.", "THREADS", library.target().threads);
  if (const auto &range = library.model.sizeRange) {
    define("`size` is the extent of each SIZED_AXIS in a run. BYTES and SHAPE are for the largest.",
           "SIZE_MIN", range->least);
    define("", "SIZE_MAX", range->bound);
    define("The size is outside that range.", "ERROR_SIZE", 2);
  }
  if (library.checksIndices)
    define("An index or a position is outside its table or its cache.", "ERROR_INDEX", 1);
  if (!library.variants.empty() || library.target().isFramework)
    define("The CPU can run none of the library's kernels.", "ERROR_CPU", 3);
  return text;
}

std::string printThreadFunctions(const Library &library) {
  std::string text = fmt::format(R"(
/* A parallel-for calls task(data, i) once for each i in 0..count - 1, on any threads and in any
 * order, and returns when all are done. */
typedef void {0}_task(void *data, int index);
typedef void {0}_parallel_for(void *context, {0}_task *task, void *data, int count);

/* Like {0}_run, with the same results. `context` is passed on to `parallel_for`. */
)",
                                 library.name());
  text += prototype(library, "int", "run_parallel",
                    c::declarations(c::parallelParameters(library.name(), library.parameters)));
  if (library.hasPool())
    text += fmt::format(R"(
/* A parallel-for on POSIX threads, whose context is a pool; link with -pthread. `threads` counts the
 * caller, and the result is null if they cannot start. A pool serves one run at a time. */
void *{0}_start_pool(int threads);
void {0}_pool_for(void *pool, {0}_task *task, void *data, int count);
void {0}_stop_pool(void *pool);
)",
                        library.name());
  return text;
}

std::string printOptionalFunctions(const Library &library) {
  std::string text;
  if (library.stateBytes > 0)
    text += fmt::format("\n/* Starts the state afresh.{} */\n",
                        library.target().isGpu() ? "" : " Call it before the first run.") +
            prototype(library, library.target().isGpu() ? "int" : "void", "reset",
                      c::declarations(c::resetParameters(library.parameters)));
  if (library.hasCpuCheck())
    text += "\n/* Returns 1 if this CPU can run the library, and else 0. */\n" +
            prototype(library, "int", "is_supported", "void");
  if (library.target().threads > 1)
    text += printThreadFunctions(library);
  if (library.settings.weightsFile)
    text +=
        "\n/* Returns 0 if these are the aligned, undamaged weights of this very library. */\n" +
        prototype(library, "int", "check_weights", "const void *weights, size_t bytes");
  if (library.hasMapper())
    text += fmt::format(R"(
/* Maps the file and checks it. Null on failure, with errno set: EINVAL for other contents. */
const void *{0}_map_weights(const char *path);
void {0}_unmap_weights(const void *weights);
)",
                        library.name());
  if (library.settings.selfTest)
    text +=
        fmt::format(
            "\n/* Runs a stored input, and returns 0 if the outputs are the stored answer.{} */\n",
            library.stateBytes > 0 ? " It leaves the state reset." : "") +
        prototype(library, "int", "self_test", c::declarations(selfTestParameters(library)));
  return text;
}

std::string printArena(const Library &library) {
  if (library.target().isGpu())
    return "";
  return fmt::format(R"(
/* Scratch memory: any contents on entry, and free for other use between calls. */
#define {NAME}ARENA_BYTES {bytes}
#define {NAME}ARENA_ALIGN {alignment}

/* For gcc and clang, as in `static unsigned char arena[{NAME}ARENA_BYTES] {NAME}ARENA_ATTRIBUTES`. */
#define {NAME}ARENA_ATTRIBUTES {section}__attribute__((aligned({NAME}ARENA_ALIGN)))
)",
                     fmt::arg("NAME", library.macro("")), fmt::arg("bytes", library.arenaBytes),
                     fmt::arg("alignment", library.target().alignment),
                     fmt::arg("section", inSection(library.settings.arenaSection)));
}

std::string printBeforeRun(const Library &library) {
  if (library.target().isGpu())
    return namedStub("vulkan/interface.h", library.name()) + R"(
/* Runs the model once and waits for it. Returns 0 or an ERROR; after one that is not the device's,
 * the outputs and the state are as they were. */
)";
  return fmt::format(
      R"(/* Runs the model once, and returns 0 or an ERROR. After an error, only the arena has changed.
 * The caller owns every buffer. Inputs are {}, and no buffer that is written may overlap
 * another. Inputs and outputs need only the alignment of their elements. Threads may call this at
 * once, each with buffers of its own. */
)",
      library.settings.overwriteInput ? "used up" : "only read");
}

std::string printOperators(const Library &library) {
  llvm::SetVector<llvm::StringRef> names;
  library.function().walk([&](graph::CallOp op) { names.insert(op.getCallee()); });
  std::string text = names.empty() ? ""
                                   : "\n/* Yours to define. Each of `shapes`, the inputs' and then "
                                     "the outputs', is a rank and the extents. */\n";
  for (llvm::StringRef name : names)
    text += fmt::format(
        "void {}(const void *const *inputs, void *const *outputs, const int32_t *const *shapes);\n",
        name);
  return text;
}

} // namespace

std::string printHeader(const Library &library) {
  const Target &target = library.target();
  return fmt::format(
      R"(
#ifndef {NAME}QCOMPILE_H
#define {NAME}QCOMPILE_H

#include <stddef.h>
#include <stdint.h>
{includes}
/* The library is for {description}.{caveat} */
#define {NAME}TARGET "{target}"
#define {NAME}QCOMPILE_VERSION "{version}"
#define {NAME}MODEL_SHA256 "{hash}"
{arena}{macros}
/* An element stands for the real number (element - ZERO_POINT) * SCALE. */
{inputs}{input_places}
{outputs}
#ifdef __cplusplus
extern "C" {{
#endif

{about_run}{prototype}{functions}{operators}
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
      fmt::arg("operators", printOperators(library)), fmt::arg("NAME", library.macro("")),
      fmt::arg("name", library.name()), fmt::arg("description", library.target().description),
      fmt::arg("target", library.target().name), fmt::arg("version", QCOMPILE_VERSION),
      fmt::arg("hash", library.model.hash), fmt::arg("arena", printArena(library)),
      fmt::arg("includes", target.isGpu() ? "#include <vulkan/vulkan.h>\n" : ""),
      fmt::arg("inputs", printPorts(library, library.model.inputs, "INPUT")),
      fmt::arg("outputs", printPorts(library, library.model.outputs, "OUTPUT")),
      fmt::arg("caveat", target.caveat.empty() ? "" : "\n * " + target.caveat),
      fmt::arg("macros", printOptionalMacros(library)),

      fmt::arg("input_places", printInputPlaces(library)),
      fmt::arg("about_run", printBeforeRun(library)),
      fmt::arg("functions", printOptionalFunctions(library)),
      fmt::arg("prototype", prototype(library, "int", "run", c::declarations(library.parameters))));
}

} // namespace qc

#include "compiler/package/Sources.h"

#include "codegen/c/RuntimeStub.h"
#include "support/Error.h"
#include "support/Text.h"

#include <llvm/Support/Endian.h>
#include <llvm/Support/xxhash.h>

namespace qc {
namespace {

/// Above this, C compilers take too long over an array, and the assembler includes the bytes.
constexpr size_t largestArray = 128 << 10;

std::string printKernels(const Library &library, const std::string &code) {
  if (!library.variants.empty())
    return code;
  if (library.target().isGpu())
    return "\n#include \"" + library.name() + ".h\"\n" + code;
  bool isPassed = library.settings.weightsFile;
  const std::string &variantOf = library.settings.variantOf,
                    &whole = variantOf.empty() ? library.name() : variantOf;
  return fmt::format(
      R"(
#include "{name}.h"
#include "{name}_helpers.h"

{declaration}#define WEIGHTS(type, offset) ((const type *)(const void *)({weights} + (offset)))
#define AT(type, arena, offset) ((type *)(void *)((char *)(arena) + (offset)))

/* Tensors that lie in scattered rows share a base pointer, but never a live byte. */
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wrestrict"
#endif

#ifdef {WHOLE}_LAYER_HOOK
{hook}#define LAYER_DONE {whole}_layer_done
#else
#define LAYER_DONE(layer, result, bytes)
#endif
{code})",
      fmt::arg("name", library.name()), fmt::arg("whole", whole),
      fmt::arg("WHOLE", llvm::StringRef(whole).upper()),
      fmt::arg("hook", variantOf.empty()
                           ? ""
                           : "void " + whole + "_layer_done(int, const void *, int32_t);\n"),
      fmt::arg("code", code),
      fmt::arg("declaration",
               isPassed ? ""
                        : "extern QC_HIDDEN const uint8_t " + library.name() + "_weights[];\n\n"),
      fmt::arg("weights", isPassed ? "(const uint8_t *)weights" : library.name() + "_weights"));
}

std::string printWeightArray(const Library &library, llvm::StringRef weights) {
  std::string text =
      fmt::format(R"(
#include <stdint.h>

#ifdef __GNUC__
__attribute__((aligned({alignment})))
#else
_Alignas({alignment})
#endif
{section}const uint8_t {name}_weights[{size}] = {{)",
                  fmt::arg("section", inSection(library.settings.weightsSection)),
                  fmt::arg("alignment", library.target().alignment),
                  fmt::arg("name", library.name()), fmt::arg("size", weights.size()));
  constexpr size_t perLine = 24;
  for (; !weights.empty(); weights = weights.substr(perLine))
    text += fmt::format("\n  {},", fmt::join(weights.take_front(perLine).bytes(), ","));
  return text + "\n};\n";
}

/// The checksum makes build tools see new weights in a file that only includes them.
std::string printWeightInclusion(const Library &library, llvm::StringRef weights) {
  const std::string &section = library.settings.weightsSection;
  return fmt::format(
      R"(
/* Compile with this folder on the include path, so that the assembler finds the bytes.
 * Their checksum is {checksum:016x}. */

#include <stdint.h>

extern const uint8_t {name}_weights[];

#if defined(__APPLE__)
#define BEGIN ".const\n.globl _{name}_weights\n.balign {alignment}\n_{name}_weights:\n"
#elif defined(_WIN32)
#define BEGIN ".section .rdata,\"dr\"\n.globl {name}_weights\n.balign {alignment}\n{name}_weights:\n"
#else
#define BEGIN ".section {section},\"a\"\n.globl {name}_weights\n.balign {alignment}\n{name}_weights:\n"
#endif

__asm__(BEGIN ".incbin \"{name}_weights.bin\"\n.text\n");
)",
      fmt::arg("checksum", llvm::xxh3_64bits(weights)),
      fmt::arg("section", section.empty() ? ".rodata." + library.name() + "_weights" : section),
      fmt::arg("name", library.name()), fmt::arg("alignment", library.target().alignment));
}

std::string printStub(const Library &library, llvm::StringRef file,
                      const std::string &definitions = "") {
  return fmt::format("\n#ifndef _POSIX_C_SOURCE\n#define _POSIX_C_SOURCE 200809L\n#endif\n#include "
                     "\"{}.h\"\n\n{}{}",
                     library.name(), definitions, namedStub(file, library.name()));
}

std::string printWeightCheck(const Library &library, llvm::StringRef weights) {
  uint64_t sum = 0, sumOfSums = 0;
  for (size_t i = 0; i + 4 <= weights.size(); i += 4)
    sumOfSums += sum += llvm::support::endian::read32le(weights.data() + i);
  return printStub(
      library, "weights/check.c",
      fmt::format("#define WEIGHTS_SUM {:#x}ull\n#define WEIGHTS_SUM_OF_SUMS {:#x}ull\n\n", sum,
                  sumOfSums));
}

std::string printCpuCheck(const Library &library) {
  std::string needs;
  for (llvm::StringRef feature : library.target().cpuFeatures)
    needs += "#define NEEDS_" + feature.upper() + "\n";
  return printStub(library, library.target().cpuCheck, needs + "\n");
}

std::string printCMakeDependencies(const Library &library) {
  std::string text;
  for (const Library &variant : library.variants)
    text += fmt::format("include(${{CMAKE_CURRENT_LIST_DIR}}/"
                        "{0}.model.cmake)\ntarget_link_libraries({1} PRIVATE {0})\n",
                        variant.name(), library.name());
  const char *package = library.target().isGpu() ? "Vulkan" : "Threads";
  if (!library.hasPool() && !library.target().isGpu())
    return text;
  return text +
         fmt::format("find_package({0} REQUIRED)\ntarget_link_libraries({1} PUBLIC {0}::{0})\n",
                     package, library.name());
}

std::string printCMakeTarget(const Library &library) {
  return fmt::format(
      R"(
include_guard(GLOBAL)
add_library({name} STATIC
  ${{CMAKE_CURRENT_LIST_DIR}}/{sources})
target_include_directories({name} PUBLIC ${{CMAKE_CURRENT_LIST_DIR}})
target_compile_features({name} PRIVATE c_std_99)
# Unoptimised kernels are many times slower, and need more stack than {name}.json says.
target_compile_options({name} PRIVATE
  "$<$<C_COMPILER_ID:GNU,Clang,AppleClang>:{flags}>")
{dependencies})",
      fmt::arg("dependencies", printCMakeDependencies(library)), fmt::arg("name", library.name()),
      fmt::arg("sources",
               fmt::to_string(fmt::join(library.sourceNames(), "\n  ${CMAKE_CURRENT_LIST_DIR}/"))),
      fmt::arg("flags", fmt::to_string(fmt::join(kernelFlags(library.target()), ";"))));
}

constexpr llvm::StringLiteral cmakeLists = R"(
# One static library for each model in this folder, under the model's name.
cmake_minimum_required(VERSION 3.13)
project(qcompile_models C)

file(GLOB models CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.model.cmake)
foreach(model IN LISTS models)
  include(${model})
endforeach()
)";

} // namespace

std::vector<std::string> kernelFlags(const Target &target, bool withInstructionSet) {
  // The kernels are unrolled as far as is good for them.
  std::vector<std::string> flags = {target.optimizationFlag, "-fno-unroll-loops"};
  if (withInstructionSet)
    llvm::append_range(flags, target.featureFlags);
  return flags;
}

std::string bannerOf(const Library &library) {
  return fmt::format("/* {} {} from {}\n * (SHA-256 {}). Do not edit. */\n", generatedMark.data(),
                     QCOMPILE_VERSION, toCommentText(library.model.fileName), library.model.hash);
}

FileSet printSources(const Library &library, const std::string &code, std::string weights) {
  const std::string &name = library.name();
  std::string banner = bannerOf(library);
  std::string cmakeBanner = "# " + doNotEdit() + "\n";
  FileSet files = {{name + ".h", banner + printHeader(library)},
                   {name + ".c", banner + printKernels(library, code)},
                   {name + ".model.cmake", cmakeBanner + printCMakeTarget(library)},
                   {"CMakeLists.txt", cmakeBanner + cmakeLists.str()}};
  if (library.settings.selfTest)
    files[name + "_self_test.c"] = banner + printSelfTest(library);
  if (library.hasPool())
    files[name + "_thread_pool.c"] = banner + printStub(library, "threads.c");
  if (library.hasMapper())
    files[name + "_map_weights.c"] = banner + printStub(library, "weights/map.c");
  if (!library.variants.empty())
    return files;
  if (!library.target().isGpu())
    files[name + "_helpers.h"] = banner + helperHeader(library.target());
  if (library.hasCpuCheck())
    files[name + "_cpu.c"] = banner + printCpuCheck(library);
  // Arduino's build gives the assembler no include path.
  bool isArray = !library.settings.weightsFile &&
                 (weights.size() <= largestArray || library.settings.package == "arduino");
  files[name + "_weights.c"] =
      banner + (isArray                        ? printWeightArray(library, weights)
                : library.settings.weightsFile ? printWeightCheck(library, weights)
                                               : printWeightInclusion(library, weights));
  if (!isArray)
    files[name + "_weights.bin"] = std::move(weights);
  return files;
}

} // namespace qc

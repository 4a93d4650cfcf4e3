#include "compiler/package/Toolchain.h"

#include "codegen/c/RuntimeStub.h"
#include "compiler/package/Sources.h"
#include "support/Error.h"
#include "support/Objects.h"
#include "support/Process.h"
#include "support/Progress.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

namespace qc {
namespace {

/// From the lines `place:function <tab> bytes <tab> kind` of -fstack-usage. The entry points call
/// kernels, with threads through a task, and kernels call nothing of ours.
std::optional<int64_t> worstStack(const Path &usage, const Library &library) {
  int64_t entries = 0, task = 0, deepest = 0;
  if (!std::filesystem::exists(usage))
    return std::nullopt;
  auto text = readFile(usage);
  for (llvm::StringRef line : llvm::split(text->getBuffer().rtrim(), '\n')) {
    auto [function, rest] = line.split('\t');
    int64_t bytes = 0;
    if (rest.consumeInteger(10, bytes))
      return std::nullopt;
    if (function.ends_with(":" + library.name() + "_run") ||
        function.ends_with(":" + library.name() + "_run_parallel") ||
        function.contains(":in_turn")) {
      entries += bytes;
      continue;
    }
    int64_t &frame = function.contains(":" + library.name() + "_task_") ? task : deepest;
    frame = std::max(frame, bytes);
  }
  return entries + task + deepest + library.target().stackMargin;
}

/// llvm-mc gives each Xtensa text section one of literals, and leaves that unaligned.
void alignLiterals(const Path &assembly) {
  std::string text = readFile(assembly)->getBuffer().str();
  Words suffixes = {""};
  for (llvm::StringRef line : llvm::split(text, '\n'))
    if (line.consume_front("\t.section\t.text"))
      suffixes.push_back(line.split(',').first.str());
  for (const std::string &suffix : suffixes)
    text += fmt::format("\t.section .literal{},\"ax\",@progbits\n\t.p2align 2\n", suffix);
  writeFile(assembly, text);
}

Words splitFlags(const std::string &text) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(text, saver, words);
  return {words.begin(), words.end()};
}

Words floatAbiFlags(const Target &target, const std::string &abi) {
  if (!target.cross || !target.cross->hasFloatAbi) {
    if (!abi.empty())
      throw UsageError(
          fmt::format("{} has one float ABI only; leave out --float-abi", target.name));
    return {};
  }
  if (abi == "soft" && target.lanes > 1)
    throw UsageError(fmt::format(
        "--float-abi soft turns off the vector unit of {}; softfp has the same calling convention",
        target.name));
  return {"-mfloat-abi=" + (abi.empty() ? "hard" : abi)};
}

} // namespace

std::string Toolchain::howToGetOne(const Target &target) {
  return (target.cross     ? target.cross->howToInstall
          : target.isGpu() ? "install clang or gcc, and Vulkan's headers (libvulkan-dev)"
                           : "install clang or gcc") +
         ", or name a C compiler with --cc";
}

std::optional<Toolchain> Toolchain::find(const Target &target, const ToolchainOptions &options) {
  Words names = {"clang-22", "clang", "gcc", "cc"};
  if (target.cross && !options.emulate) {
    // Only clang 22 and later compile for every core that names clang's flags.
    names = {target.cross->vendorProgram};
    if (!target.cross->clangFlags.empty())
      names = {"clang-22", target.cross->vendorProgram, "clang"};
  }
  std::string program = findProgram(options.compiler.empty() ? names : Words{options.compiler});
  if (program.empty() && !options.compiler.empty())
    fail("cannot find the C compiler {}", options.compiler);
  if (program.empty())
    return std::nullopt;
  Toolchain toolchain(target, options, program);
  return !target.isGpu() || toolchain.hasHeader("vulkan/vulkan.h") ? std::optional(toolchain)
                                                                   : std::nullopt;
}

Toolchain::Toolchain(const Target &target, const ToolchainOptions &options, std::string path)
    : target(target), program(std::move(path)),
      version(llvm::StringRef(runProgram({program, "--version"}, program + " does not run"))
                  .split('\n')
                  .first),
      flags(kernelFlags(target, /*withInstructionSet=*/!options.emulate)),
      abiFlags(floatAbiFlags(target, options.floatAbi)), chosen(options) {
  // Hardening that some distributions turn on would leave symbols for the C library to supply.
  flags.insert(flags.end(), {"-std=c99", "-fno-stack-protector", "-U_FORTIFY_SOURCE"});
  if (isEmulating()) {
    flags.insert(flags.end(), {"-Wno-psabi", "-DQC_INSTRUCTION_MODELS"});
  } else if (target.cross) {
    bool isClang = llvm::StringRef(version).contains("clang") && !target.cross->clangFlags.empty();
    flags.insert(flags.end(), {"-ffreestanding", "-ffunction-sections", "-fdata-sections"});
    llvm::append_range(flags, isClang ? target.cross->clangFlags : target.cross->vendorFlags);
    llvm::append_range(flags, abiFlags);
    if (isClang && !target.cross->assemblerFlags.empty()) {
      assembler = {
          findProgram({(std::filesystem::canonical(program).parent_path() / "llvm-mc").string(),
                       "llvm-mc-22", "llvm-mc"}),
          "-filetype=obj"};
      if (assembler.front().empty())
        fail("clang needs llvm-mc to assemble for {}: {}", target.name, howToGetOne(target));
      llvm::append_range(assembler, target.cross->assemblerFlags);
    }
  } else if (options.compiler.empty()) {
    flags.emplace_back("-fPIC");
  }
  llvm::append_range(flags, splitFlags(options.flags));
  // Sizes come from machine code, and the archive must link anywhere.
  flags.emplace_back("-fno-lto");
}

bool Toolchain::hasHeader(const std::string &name) const {
  TemporaryFolder folder;
  writeFile(folder / "probe.c", "#if __has_include(<" + name + ">)\nit_is_there\n#endif\n");
  return llvm::StringRef(run(folder.path(), {"-E", (folder / "probe.c").string()}))
      .contains("it_is_there");
}

std::string Toolchain::supportArchive() const {
  Words command = {findProgram({target.cross->vendorProgram}), "-print-libgcc-file-name"};
  if (command.front().empty())
    return "";
  llvm::append_range(command, llvm::concat<const std::string>(target.cross->vendorFlags, abiFlags));
  return llvm::StringRef(runProgram(command, command.front() + " failed")).trim().str();
}

std::string Toolchain::run(const Path &folder, const Words &arguments) const {
  if (isEmulating())
    writeFile(folder / Path(target.models).filename(), runtimeStub(target.models));
  Words command = {program, "-I" + folder.string()};
  llvm::append_range(command, llvm::concat<const std::string>(flags, arguments));
  return runProgram(command, "the C compiler " + program + " failed");
}

Path Toolchain::compileObject(const Path &folder, const std::string &name,
                              const Words &moreFlags) const {
  Path object = (folder / name).replace_extension(".o"),
       assembly = (folder / name).replace_extension(".s");
  Words arguments = {assembler.empty() ? "-c" : "-S", (folder / name).string(), "-o",
                     (assembler.empty() ? object : assembly).string()};
  llvm::append_range(arguments, moreFlags);
  run(folder, arguments);
  if (!assembler.empty()) {
    alignLiterals(assembly);
    Words command = assembler;
    command.insert(command.end(),
                   {"-I", folder.string(), assembly.string(), "-o", object.string()});
    runProgram(command, "the assembler " + command.front() + " failed");
  }
  return object;
}

std::string Toolchain::linkShared(const Library &library, const FileSet &objects) const {
  TemporaryFolder folder;
  publish(folder.path(), objects);
  Words arguments = {"-shared",        "-fPIC", "-pthread",
                     "-Wl,-Bsymbolic", "-o",    (folder / library.sharedName()).string()};
  for (const std::string &name : llvm::make_first_range(objects))
    arguments.push_back((folder / name).string());
  llvm::append_range(arguments, chosen.linked);
  arguments.emplace_back(target.isGpu() ? "-lvulkan" : "-lm");
  run(folder.path(), arguments);
  return readFile(folder / library.sharedName())->getBuffer().str();
}

void Toolchain::compile(Library &library) const {
  Progress progress("compiling C");
  TemporaryFolder folder;
  publish(folder.path(), library.files);
  Compilation compilation{.compiler = version, .flags = flags, .stackBytes = {}};
  for (const std::string &name : library.sourceNames()) {
    Path object =
        compileObject(folder.path(), name,
                      library.settings.package == "shared" ? Words{"-fstack-usage", "-fPIC"}
                                                           : Words{"-fstack-usage"});
    compilation.flashBytes += loadedBytes(object);
    compilation.objects[object.filename()] = readFile(object)->getBuffer();
  }
  // A GPU's driver takes stack that nobody states.
  if (!target.isGpu())
    compilation.stackBytes = worstStack(folder / (library.name() + ".su"), library);
  std::optional<int64_t> own = compilation.stackBytes;
  for (Library &variant : library.variants) {
    compilation.flashBytes += variant.compilation.value().flashBytes;
    compilation.objects.merge(variant.compilation.value().objects);
    compilation.stackBytes = own && variant.stackBytes()
                                 ? std::max(compilation.stackBytes,
                                            std::optional(*own + variant.stackBytes().value_or(0)))
                                 : std::nullopt;
  }
  library.files[library.archiveName()] = makeArchive(compilation.objects);
  if (library.settings.package == "shared" && library.settings.variantOf.empty())
    library.files[library.sharedName()] = linkShared(library, compilation.objects);
  library.compilation = std::move(compilation);
}

} // namespace qc

#include "compiler/package/Toolchain.h"

#include "codegen/c/RuntimeStub.h"
#include "compiler/package/Sources.h"
#include "support/Error.h"
#include "support/Process.h"
#include "support/Progress.h"

#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

namespace qc {
namespace {

template <typename T>
T valueOrFail(llvm::Expected<T> result) {
  if (!result)
    fail("cannot use what the C compiler wrote: {}", llvm::toString(result.takeError()));
  return std::move(*result);
}

int64_t loadedBytes(llvm::MemoryBufferRef object) {
  int64_t bytes = 0;
  auto file = valueOrFail(llvm::object::ObjectFile::createObjectFile(object));
  for (const llvm::object::SectionRef &section : file->sections())
    if (section.isBerkeleyText() || section.isBerkeleyData())
      bytes += static_cast<int64_t>(section.getSize());
  return bytes;
}

/// From the lines `place:function <tab> bytes <tab> kind` of -fstack-usage. NAME_run calls kernels,
/// and they call nothing of ours.
std::optional<int64_t> worstStack(const Path &usage, const Library &library) {
  // Return addresses, a red zone, realignment, and the frame of memcpy or a support routine.
  int64_t margin = 192 + library.target.alignment, entry = 0, deepest = 0;
  if (!std::filesystem::exists(usage))
    return std::nullopt;
  auto text = readFile(usage);
  for (llvm::StringRef line : llvm::split(text->getBuffer().rtrim(), '\n')) {
    auto [function, rest] = line.split('\t');
    int64_t bytes = 0;
    if (rest.consumeInteger(10, bytes))
      return std::nullopt;
    int64_t &frame = function.ends_with(":" + library.name + "_run") ? entry : deepest;
    frame = std::max(frame, bytes);
  }
  return entry + deepest + margin;
}

} // namespace

std::optional<Toolchain> Toolchain::find(const Target &target, const ToolchainOptions &options) {
  if (!options.compiler.empty()) {
    std::string program = findProgram(options.compiler);
    if (program.empty())
      fail("cannot find the C compiler {}", options.compiler);
    return Toolchain(target, options, program);
  }
  for (const char *name : {"clang-22", "clang", "gcc", "cc"})
    if (std::string program = findProgram(name); !program.empty())
      return Toolchain(target, options, program);
  return std::nullopt;
}

Toolchain::Toolchain(const Target &target, const ToolchainOptions &options, std::string program)
    : program(std::move(program)),
      flags(kernelFlags(target, /*withInstructionSet=*/!options.emulate)),
      models(options.emulate ? target.models : "") {
  // Hardening that some distributions turn on would leave symbols for the C library to supply.
  flags.insert(flags.end(), {"-std=c99", "-fno-stack-protector", "-U_FORTIFY_SOURCE"});
  if (options.compiler.empty())
    flags.emplace_back("-fPIC");
  if (options.emulate)
    flags.emplace_back("-Wno-psabi");
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(options.flags, saver, words);
  llvm::append_range(flags, words);
}

void Toolchain::run(const Path &folder, const std::vector<std::string> &arguments) const {
  if (!models.empty())
    writeFile(folder / "immintrin.h", runtimeStub(models + "/immintrin.h"));
  std::vector<std::string> command = {program, "-I" + folder.string()};
  llvm::append_range(command, flags);
  llvm::append_range(command, arguments);
  runProgram(command, "the C compiler " + program + " failed");
}

void Toolchain::compile(Library &library) const {
  Progress progress("compiling C");
  TemporaryFolder folder;
  publish(folder.path(), library.files);
  Compilation compilation{
      .compiler = llvm::StringRef(runProgram({program, "--version"}, program + " does not run"))
                      .split('\n')
                      .first.str(),
      .flags = flags,
      .stackBytes = {}};
  std::vector<std::string> names = library.sourceNames();
  std::vector<llvm::NewArchiveMember> members;
  for (std::string &name : names) {
    Path source = folder / name, object = Path(source).replace_extension(".o");
    run(folder.path(), {"-fstack-usage", "-c", source.string(), "-o", object.string()});
    members.push_back(
        valueOrFail(llvm::NewArchiveMember::getFile(object.string(), /*Deterministic=*/true)));
    members.back().MemberName = name = object.filename().string();
    compilation.flashBytes += loadedBytes(*members.back().Buf);
  }
  compilation.stackBytes = worstStack(folder / (library.name + ".su"), library);
  library.files[library.archiveName()] =
      valueOrFail(llvm::writeArchiveToBuffer(members, llvm::SymtabWritingMode::NormalSymtab,
                                             members.front().detectKindFromObject(),
                                             /*Deterministic=*/true, /*Thin=*/false))
          ->getBuffer();
  library.compilation = std::move(compilation);
}

} // namespace qc

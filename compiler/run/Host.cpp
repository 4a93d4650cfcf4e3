#include "compiler/run/Host.h"

#include "codegen/c/RuntimeStub.h"
#include "support/Error.h"
#include "support/Process.h"

#include <llvm/Support/DynamicLibrary.h>

namespace qc {

bool hasEmulator(const Target &target) {
  return target.emulator && !findProgram({target.emulator->command.front()}).empty() &&
         !findProgram(target.emulator->linkers).empty();
}

Words findDevices(const Toolchain &toolchain) {
  TemporaryFolder folder;
  std::string source = (folder / "devices.c").string(), program = (folder / "devices").string();
  writeFile(source, runtimeStub("harness/devices.c"));
  toolchain.run(folder.path(), {"-w", source, "-lvulkan", "-o", program});
  std::string printed = runProgram({program}, "listing the Vulkan devices failed");
  Words names;
  for (llvm::StringRef line : llvm::split(printed, '\n'))
    if (line.consume_front("device "))
      names.push_back(line.str());
  return names;
}

void loadOperators(const Words &sources) {
  TemporaryFolder folder;
  std::string shared = (folder / "operators.so").string(), problem;
  Words arguments = {"-shared", "-fPIC", "-o", shared};
  for (const std::string &source : sources)
    arguments.push_back(std::filesystem::absolute(source).string());
  arguments.emplace_back("-lm");
  toolchainToRun(*findTarget("c"), {}).run(folder.path(), arguments);
  if (llvm::sys::DynamicLibrary::LoadLibraryPermanently(shared.c_str(), &problem))
    fail("cannot load your operators: {}", problem);
}

Toolchain toolchainToRun(const Target &target, ToolchainOptions options) {
  options.emulate |= !hostCanRun(target) && !target.emulator && !target.isGpu();
  if (target.isFramework)
    fail("apple does not run here; aarch64-dotprod and x86-avx2 have the same kernels");
  if (options.emulate && target.models.empty())
    fail("{} {}; `qcompile targets` shows what runs here", target.name,
         hostCanRun(target) || target.emulator || target.isGpu()
             ? "has no C models to emulate it with"
             : "needs instructions that this CPU lacks");
  if (target.emulator && !hasEmulator(target))
    fail("running {} needs QEMU and a linker: install {}", target.name, target.emulator->package);
  std::optional<Toolchain> toolchain = Toolchain::find(target, options);
  if (!toolchain)
    fail("running {} needs a C compiler: {}. --target reference needs none", target.name,
         Toolchain::howToGetOne(options.emulate ? *findTarget("host") : target));
  return *toolchain;
}

} // namespace qc

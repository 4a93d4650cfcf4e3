#include "compiler/package/Dispatch.h"
#include "compiler/package/Ecosystems.h"
#include "compiler/package/Sources.h"
#include "support/Error.h"
#include "support/Objects.h"

namespace qc {
namespace {

struct Platform {
  std::string name;
  /// As a triple ends.
  std::string system;
  bool isSimulator = false;

  bool runsOnMacs() const { return isSimulator || name == "macos"; }
  std::string folder() const {
    return name + (runsOnMacs() ? "-arm64_x86_64" : "-arm64") + (isSimulator ? "-simulator" : "");
  }

  std::string entry(const Library &library) const {
    return fmt::format(
        R"(    <dict>
      <key>LibraryIdentifier</key><string>{0}</string>
      <key>LibraryPath</key><string>{1}</string>
      <key>BinaryPath</key><string>{1}</string>
      <key>HeadersPath</key><string>Headers</string>
      <key>SupportedArchitectures</key><array><string>arm64</string>{2}</array>
      <key>SupportedPlatform</key><string>{3}</string>
{4}    </dict>
)",
        folder(), library.archiveName(), runsOnMacs() ? "<string>x86_64</string>" : "", name,
        isSimulator ? "      <key>SupportedPlatformVariant</key><string>simulator</string>\n" : "");
  }
};

} // namespace

Library buildXcframework(const Model &model, const Settings &settings,
                         const ToolchainOptions &options) {
  if (!Toolchain::find(settings.target, options))
    fail("an .xcframework needs a C compiler: {}", Toolchain::howToGetOne(settings.target));
  std::vector<Library> slices;
  auto build = [&](std::initializer_list<const char *> names, const std::string &triple) {
    std::vector<Target> targets;
    for (const char *name : names)
      targets.emplace_back(onApple(findTarget(name, settings.goal).value(), triple)).threads =
          settings.target.threads;
    Library &slice =
        slices.emplace_back(buildForAny(model, settings, targets, options, /*compiles=*/true));
    return std::move(slice.files.at(slice.archiveName()));
  };
  const Platform platforms[] = {
      {"macos", "macos11"}, {"ios", "ios14-simulator", true}, {"ios", "ios13"}};
  Words archives;
  // Every Mac with an Arm core has SDOT, and iPhones have from the A13 on.
  for (const Platform &platform : platforms)
    archives.push_back(
        platform.runsOnMacs()
            ? makeUniversal({build({"x86-avx2"}, "x86_64-apple-" + platform.system),
                             build({"aarch64-dotprod"}, "arm64-apple-" + platform.system)})
            : build({"aarch64-neon", "aarch64-dotprod"}, "arm64-apple-" + platform.system));

  Library library = standingFor(slices, settings);
  library.compilation = slices.back().compilation;
  for (const Library &slice : slices)
    library.compilation.value().stackBytes = std::max(library.stackBytes(), slice.stackBytes());
  std::string root = library.name() + ".xcframework/", entries,
              header = bannerOf(library) + printHeader(library);
  for (auto [platform, archive] : llvm::zip_equal(platforms, archives)) {
    // Xcode copies all frameworks' headers into one folder, where two module maps would collide.
    std::string folder = root + platform.folder() + "/",
                headers = folder + "Headers/" + library.name() + "/";
    library.files[folder + library.archiveName()] = std::move(archive);
    library.files[headers + library.name() + ".h"] = header;
    library.files[headers + "module.modulemap"] =
        fmt::format("module \"{0}\" {{\n  header \"{0}.h\"\n  export *\n}}\n", library.name());
    entries += platform.entry(library);
  }
  library.files[root + "Info.plist"] = fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>AvailableLibraries</key>
  <array>
{}  </array>
  <key>CFBundlePackageType</key><string>XFWK</string>
  <key>XCFrameworkFormatVersion</key><string>1.0</string>
</dict>
</plist>
)",
                                                   entries);
  return library;
}

std::string printSwiftPackage(const Words &names) {
  std::string products, targets;
  for (const std::string &name : names) {
    products += fmt::format("    .library(name: \"{0}\", targets: [\"{0}\"]),\n", name);
    targets += fmt::format("    .binaryTarget(name: \"{0}\", path: \"{0}.xcframework\"),\n", name);
  }
  return fmt::format(R"(// swift-tools-version:5.3
// {}
import PackageDescription

let package = Package(
  name: "{}",
  platforms: [.iOS(.v13), .macOS(.v11)],
  products: [
{}  ],
  targets: [
{}  ]
)
)",
                     doNotEdit(), names.size() == 1 ? names.front() : "models", products, targets);
}

} // namespace qc

#include "compiler/package/Ecosystems.h"

#include "compiler/package/Sources.h"
#include "support/Error.h"

namespace qc {
namespace {

/// The arguments that the texts below share.
template <typename... More>
std::string filled(const Library &library, llvm::StringRef text, More... more) {
  return fmt::format(fmt::runtime(text.str()), fmt::arg("name", library.name()),
                     fmt::arg("NAME", library.macro("")), fmt::arg("mark", doNotEdit()),
                     fmt::arg("target", library.target().name),
                     fmt::arg("hash", library.model.hash.substr(0, 12)),
                     fmt::arg("sources", "src/" + llvm::join(library.sourceNames(), " src/")),
                     fmt::arg("flags", llvm::join(kernelFlags(library.target()), " ")), more...);
}

void addEspComponent(const Library &library, FileSet &files) {
  files["CMakeLists.txt"] = filled(library, R"(# {mark}
idf_component_register(SRCS {sources} INCLUDE_DIRS include PRIV_INCLUDE_DIRS src)
target_compile_options(${{COMPONENT_LIB}} PRIVATE {flags})
)");
  const std::string &target = library.target().name;
  files["idf_component.yml"] =
      filled(library, R"(# {mark}
version: "1.0.0"
description: "The model {hash}, compiled for {target}"
{chips})",
             fmt::arg("chips", target == "xtensa-lx6"  ? "targets: [esp32, esp32s3]\n"
                               : target == "xtensa-s3" ? "targets: [esp32s3]\n"
                                                       : ""));
}

void addZephyrModule(const Library &library, FileSet &files) {
  files["zephyr/module.yml"] =
      filled(library, "# {mark}\nname: {name}\nbuild:\n  cmake: .\n  kconfig: Kconfig\n");
  files["Kconfig"] = filled(library, "# {mark}\nconfig {NAME}MODEL\n\tbool \"The model {name}, "
                                     "compiled for {target}\"\n\tdefault y\n");
  files["CMakeLists.txt"] = filled(library, R"(# {mark}
if(CONFIG_{NAME}MODEL)
  zephyr_include_directories(include)
  zephyr_library_named({name})
  zephyr_library_sources({sources})
  zephyr_library_include_directories(src)
  zephyr_library_compile_options({flags})
endif()
)");
}

void addArduinoLibrary(const Library &library, FileSet &files) {
  files["library.properties"] = filled(library, R"(# {mark}
name={name}
version=1.0.0
author=qcompile
maintainer=qcompile
sentence=The model {hash}, compiled for {target}.
paragraph=It needs no runtime and no heap.
category=Data Processing
url=
architectures=*
includes={name}.h
)");
  std::string buffers;
  c::Parameters arguments = library.parameters;
  const Port *input = library.model.inputs.data(), *output = library.model.outputs.data();
  for (c::Parameter &argument : arguments) {
    using Kind = c::Parameter::Kind;
    if (argument.kind == Kind::Size) {
      argument.name = library.macro("SIZE_MAX");
    } else if (argument.kind < Kind::Size) {
      buffers += fmt::format("static unsigned char {}[{}_BYTES + 1] {};\n", argument.name,
                             library.macro(llvm::StringRef(argument.name).upper()),
                             library.macro("ARENA_ATTRIBUTES"));
    } else {
      const Port &port = *(argument.kind == Kind::Input ? input : output)++;
      buffers += fmt::format("static {} {}[{}];\n", facts(port.type).cName.data(), argument.name,
                             elementCount(port.shape));
    }
  }
  files["examples/Run/Run.ino"] = filled(
      library, R"(// {mark}
#include <{name}.h>

{buffers}
void setup() {{
  Serial.begin(115200);
{reset}}}

void loop() {{
  // In your own copy of this sketch, fill the inputs here.
  if ({name}_run({arguments}) == 0)
    Serial.println((double){output}[0]);
}}
)",
      fmt::arg("buffers", buffers), fmt::arg("arguments", c::names(arguments)),
      fmt::arg("output", arguments.back().name),
      fmt::arg("reset", library.stateBytes > 0 ? "  " + library.name() + "_reset(state);\n" : ""));
}

} // namespace

void arrangePackage(Library &library) {
  const std::string &package = library.settings.package;
  if (!library.settings.hasBinary())
    library.files.erase(library.archiveName());
  if (!library.settings.isForFirmware())
    return;
  FileSet files;
  for (auto &[name, contents] : library.files)
    if (name != "CMakeLists.txt" && !name.ends_with(".cmake"))
      files[(name == library.name() + ".h" && package != "arduino" ? "include/" : "src/") + name] =
          std::move(contents);
  (package == "esp-idf"  ? addEspComponent
   : package == "zephyr" ? addZephyrModule
                         : addArduinoLibrary)(library, files);
  library.files = std::move(files);
}

} // namespace qc

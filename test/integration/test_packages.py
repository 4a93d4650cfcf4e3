"""Libraries for several CPUs, and the layouts of other ecosystems."""

import json
import plistlib
import re

import numpy as np
import pytest
from conftest import BUILD, NATIVE_TARGETS, ROOT, call
from models.pt2 import Pt2
from models.random_graphs import RandomTflite

STRIPES = BUILD / "examples" / "stripes.tflite"
EXAMPLE = ROOT / "examples/stripes/main.c"
X86, ARM = "x86-avx512vnni,x86-avx2,c", "aarch64-neon,aarch64-dotprod,aarch64-i8mm"
ASKS = """#include "stripes.h"
#include <stdio.h>
int main(void) { printf("%d", stripes_is_supported()); }
"""


def counter():
    model = Pt2()
    total = model.constant(np.ones(40))
    return model.returning(
        model.op("relu", model.keep(total, model.op("add", total, other=model.input([40]))))
    )


@pytest.mark.parametrize("targets", [X86, ARM])
def test_several_targets_give_the_same_bytes(qcompile, targets):
    for model, options in [
        (RandomTflite(5).build(), ["--self-test"]),
        (counter(), ["--threads=2"]),
    ]:
        port = qcompile.inspect(model, "-t", "c")["inputs"][0]
        x = np.random.default_rng(0).integers(-128, 128, (3, *port["shape"])).astype(port["type"])
        options += ["--cflags=-Wall -Wextra -Wpedantic -Werror"]
        np.testing.assert_equal(
            qcompile.run(model, x, target=targets, options=options), qcompile.run(model, x)
        )


@pytest.mark.parametrize("cpu, has_avx2", [("Nehalem", 0), ("Haswell", 1)])
def test_an_older_x86_gets_kernels_that_it_can_run(qcompile, tmp_path, cpu, has_avx2):
    (tmp_path / "asks.c").write_text(ASKS)

    def output_of(source, targets):
        qcompile(STRIPES, "-t", targets, "-o", "out")
        call("gcc", "-Iout", source, "out/libstripes.a", cwd=tmp_path)
        done = call("qemu-x86_64", "-cpu", cpu, "a.out", cwd=tmp_path, status=None)
        assert done.returncode in (0, 1)
        return done.stdout

    # QEMU 7.2 traps on what the CPU lacks, but gets some of AVX2's results wrong.
    assert "vertical" + ("" if has_avx2 else "   0.99") in output_of(EXAMPLE, X86)
    assert output_of(EXAMPLE, "x86-avxvnni,x86-avx512vnni") == ""
    answers = [output_of("asks.c", name) for name in ("x86-avx2", "x86-avxvnni", "x86-avx512vnni")]
    assert answers == [str(has_avx2), "0", "0"]


@pytest.mark.parametrize("target", [name for name in NATIVE_TARGETS if name != "c"])
def test_this_cpu_is_supported(qcompile, tmp_path, target):
    (tmp_path / "asks.c").write_text(ASKS)
    qcompile(STRIPES, "-t", target, "-o", "out")
    call("gcc", "-Iout", "asks.c", "out/libstripes.a", cwd=tmp_path)
    assert call(tmp_path / "a.out").stdout == "1"


@pytest.mark.parametrize("cpu, expected", [("cortex-a53", 1), ("cortex-a76", 3), ("max", 7)])
def test_an_older_arm_core_gets_kernels_that_it_can_run(qcompile, tmp_path, cpu, expected):
    """With the C library's own getauxval."""
    qcompile(STRIPES, "-t", ARM, "-o", "out")
    (tmp_path / "main.c").write_text(
        "".join(
            f'#include "stripes{part}.h"\n'
            for part in ["", "_for_aarch64_neon", "_for_aarch64_dotprod", "_for_aarch64_i8mm"]
        )
        + """static char arena[STRIPES_ARENA_BYTES] STRIPES_ARENA_ATTRIBUTES;
        int main(void) {
          int8_t picture[64] = {0}, scores[4];
          return 8 * stripes_run(arena, picture, scores) + stripes_for_aarch64_neon_is_supported() +
                 2 * stripes_for_aarch64_dotprod_is_supported() + 4 * stripes_for_aarch64_i8mm_is_supported();
        }"""
    )
    root = "/usr/aarch64-linux-gnu"
    call(
        "clang-22",
        "--target=aarch64-linux-gnu",
        "-fuse-ld=lld",
        "-nostdlib",
        "-ffreestanding",
        "-Iout",
        "main.c",
        "out/libstripes.a",
        f"{root}/lib/Scrt1.o",
        f"{root}/lib/libc.so.6",
        cwd=tmp_path,
    )
    call("qemu-aarch64", "-L", root, "-cpu", cpu, "a.out", cwd=tmp_path, status=expected)


def test_cmake_builds_several_targets(qcompile, tmp_path):
    qcompile(STRIPES, "-t", X86, "--package=sources", "-o", "out")
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.18)\nproject(app C)\nadd_subdirectory(out)\nadd_executable(app {EXAMPLE})\ntarget_link_libraries(app stripes)\n"
    )
    assert "vertical   0.99" in built_with_cmake(tmp_path)


def test_a_new_run_removes_its_old_files_and_no_others(qcompile, tmp_path):
    qcompile(STRIPES, "-t", "c", "--name=stripes_c", "--package=sources", "-o", "out")
    qcompile(STRIPES, "-t", "c", "--package=sources", "-o", "out")
    for name in ("stripes_thread_pool.c", "libstripes.so", "stripes_weights.bin"):
        (tmp_path / "out" / name).write_text("mine")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    qcompile(STRIPES, "-t", X86, "-o", "out")
    qcompile(STRIPES, "-t", "c", "--package=esp-idf", "-o", "out")
    qcompile(STRIPES, "-t", "c", "--package=sources", "-o", "out")
    assert {path: path.read_bytes() for path in tmp_path.glob("out/**/*.*")} == before


def test_several_targets_call_the_layer_hook(qcompile, tmp_path):
    qcompile(STRIPES, "-t", X86, "--cflags=-DSTRIPES_LAYER_HOOK -Werror", "-o", "out")
    assert call("nm", tmp_path / "out/libstripes.a").stdout.count("U stripes_layer_done") == 3


def test_a_limit_counts_the_stack_in_every_package(qcompile, tmp_path):
    options = ["-t", "cortex-m4", "--ram-limit=1100"]
    qcompile(STRIPES, *options, "--package=zephyr", "-o", "out")
    report = json.loads((tmp_path / "out/stripes.json").read_text())
    assert report["arena_bytes"] == qcompile.inspect(STRIPES, *options)["arena_bytes"]
    assert not list(tmp_path.glob("out/**/*.a"))


def built_with_cmake(folder):
    call("cmake", "-G", "Ninja", "-B", "build", cwd=folder)
    call("cmake", "--build", "build", cwd=folder)
    return call(folder / "build/app").stdout


@pytest.mark.parametrize(
    "targets", ["x86-avx2,aarch64-neon", "cortex-m4,cortex-m55", "c,vulkan", "aarch64-neon,apple"]
)
def test_targets_that_do_not_combine(qcompile, targets):
    assert "one library can choose" in qcompile.error(STRIPES, "-t", targets, status=2)


def test_two_xcframeworks_link_into_one_app(qcompile, tmp_path):
    qcompile(STRIPES, "-t", "apple", "-o", "out")
    qcompile(qcompile.save(counter()), "-t", "apple", "--threads=2", "-o", "out")
    assert re.findall(r'path: "(.*)"', (tmp_path / "out/Package.swift").read_text()) == [
        "net.xcframework",
        "stripes.xcframework",
    ]
    (tmp_path / "main.m").write_text(
        "@import stripes;\n@import net;\n"
        "int main(void) { net_reset(0); return stripes_run(0, 0, 0) + net_run(0, 0, 0, 0) + stripes_is_supported(); }\n"
    )
    slices = plistlib.loads((tmp_path / "out/net.xcframework/Info.plist").read_bytes())[
        "AvailableLibraries"
    ]
    assert [entry["LibraryIdentifier"] for entry in slices] == [
        "macos-arm64_x86_64",
        "ios-arm64_x86_64-simulator",
        "ios-arm64",
    ]
    for entry in slices:
        folders = {
            name: f"out/{name}.xcframework/{entry['LibraryIdentifier']}"
            for name in ("net", "stripes")
        }
        system = (
            entry["SupportedPlatform"] + "14" + "-simulator" * ("SupportedPlatformVariant" in entry)
        )
        for architecture in entry["SupportedArchitectures"]:
            modules = [
                "-fmodules",
                "-fmodules-cache-path=cache",
                "-ffreestanding",
                *(f"-I{path}/Headers" for path in folders.values()),
            ]
            archives = [f"{path}/lib{name}.a" for name, path in folders.items()]
            link = ["-fuse-ld=lld", "-nostdlib", "-Wl,-undefined,dynamic_lookup,-fatal_warnings"]
            call(
                "clang-22",
                f"--target={architecture}-apple-{system}",
                *modules,
                "main.m",
                *archives,
                *link,
                cwd=tmp_path,
            )
            undefined = call("llvm-nm-22", "-u", tmp_path / "a.out").stdout.split()
            assert all(
                re.match("_(mem|_?_?bzero|sysctlbyname)|dyld_stub", name) for name in undefined
            ), undefined


# What these SDKs' functions do for a library, and no more.
ESP_IDF = """macro(idf_component_register)
  cmake_parse_arguments(ARG "" "" "SRCS;INCLUDE_DIRS;PRIV_INCLUDE_DIRS" ${ARGN})
  set(COMPONENT_LIB stripes)
  add_library(stripes ${ARG_SRCS})
  target_include_directories(stripes PUBLIC ${ARG_INCLUDE_DIRS} PRIVATE ${ARG_PRIV_INCLUDE_DIRS})
endmacro()
"""
ZEPHYR = """set(CONFIG_STRIPES_MODEL y)
add_library(everything INTERFACE)
macro(zephyr_include_directories)
  target_include_directories(everything INTERFACE ${ARGN})
endmacro()
macro(zephyr_library_named name)
  add_library(${name})
  target_link_libraries(${name} PUBLIC everything)
endmacro()
""" + "".join(
    f"macro(zephyr_library_{what})\n  target_{what}(stripes PRIVATE ${{ARGN}})\nendmacro()\n"
    for what in ("sources", "include_directories", "compile_options")
)


@pytest.mark.parametrize(
    "package, sdk, manifest",
    [("esp-idf", ESP_IDF, "idf_component.yml"), ("zephyr", ZEPHYR, "zephyr/module.yml")],
    ids=["esp-idf", "zephyr"],
)
def test_a_component_builds_with_stand_ins_for_its_sdk(qcompile, tmp_path, package, sdk, manifest):
    qcompile(STRIPES, "-t", "c", "--package", package, "--self-test", "-o", "out")
    assert (tmp_path / "out" / manifest).exists()
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.18)\nproject(app C)\n{sdk}add_subdirectory(out)\nadd_executable(app {EXAMPLE})\ntarget_link_libraries(app stripes)\n"
    )
    assert "vertical   0.99" in built_with_cmake(tmp_path)


def test_an_arduino_librarys_sketch_runs(qcompile, tmp_path):
    qcompile(qcompile.save(counter()), "-t", "c", "--package=arduino", "-o", "out")
    assert "name=net\n" in (tmp_path / "out/library.properties").read_text()
    (tmp_path / "main.cpp").write_text(
        '#include <stdio.h>\nstruct { void begin(int) {} void println(double x) { printf("%g", x); } } Serial;\n'
        '#include "out/examples/Run/Run.ino"\nint main() { setup(); loop(); }\n'
    )
    call("gcc", "-Iout/src", "main.cpp", *(tmp_path / "out/src").glob("*.c"), cwd=tmp_path)
    assert call(tmp_path / "a.out").stdout == "1"

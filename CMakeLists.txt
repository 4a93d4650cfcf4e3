cmake_minimum_required(VERSION 3.25)
project(qcompile VERSION 0.1.0 LANGUAGES C CXX)

set(QCOMPILE_PROGRAM "" CACHE FILEPATH "A qcompile that is built already, to package it")
if(QCOMPILE_PROGRAM)
  include(cmake/Install.cmake)
  return()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Dependencies.cmake)
include(cmake/Generate.cmake)

qcompile_dialect(dialects/graph/Graph dialect=Dialect op=Ops enum=Enums)
qcompile_dialect(dialects/kernel/Kernel dialect=Dialect op=Ops typedef=Types)
qcompile_tablegen(passes/Passes.td passes/Passes.h.inc -gen-pass-decls -name QCompile)
foreach(schema tflite/Schema pte/Program pte/Vulkan pte/Xnnpack)
  qcompile_flatbuffer(compiler/import/${schema}.fbs)
endforeach()
qcompile_embed(runtime-stub codegen/c/RuntimeStub.inc)
add_custom_target(generated DEPENDS ${QCOMPILE_GENERATED})

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
     codegen/*.cpp compiler/*.cpp dialects/*.cpp passes/*.cpp support/*.cpp)
add_library(qcompile-core STATIC ${library_sources})
add_dependencies(qcompile-core generated)
target_include_directories(qcompile-core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(qcompile-core SYSTEM PUBLIC
  ${PROJECT_BINARY_DIR} ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS} ${GEMMLOWP_INCLUDE_DIR}
  ${PROTOZERO_INCLUDE_DIR})
target_compile_definitions(qcompile-core PUBLIC QCOMPILE_VERSION="${PROJECT_VERSION}")
# The interpreter rounds after every float step, so nothing may be fused. Assertions stay on.
target_compile_options(qcompile-core PUBLIC
  -Wall -Wextra -Werror -ffp-contract=off -ffunction-sections -fdata-sections $<$<CONFIG:>:-O2>)
set_source_files_properties(compiler/recipes/Rounding.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem${EIGEN3_INCLUDE_DIR};-DEIGEN_NO_DEBUG")
target_precompile_headers(qcompile-core PRIVATE cmake/Precompiled.h)
target_link_options(qcompile-core PUBLIC LINKER:--gc-sections,--as-needed)
target_link_libraries(qcompile-core PUBLIC
  MLIRArithDialect MLIRDialectUtils MLIRFuncDialect MLIRMathDialect MLIRParser MLIRPass
  MLIRSCFDialect MLIRSPIRVDialect MLIRSPIRVSerialization MLIRTransforms
  LLVMObject LLVMTargetParser
  flatbuffers::flatbuffers fmt::fmt-header-only nlohmann_json::nlohmann_json ${MINIZIP_LIBRARY} ${SNDFILE_LIBRARY} ${EXIF_LIBRARY}
  ${STB_LIBRARY} ZLIB::ZLIB)

foreach(tool qcompile qcompile-opt)
  file(GLOB sources CONFIGURE_DEPENDS tools/${tool}/*.cpp)
  add_executable(${tool} ${sources})
  target_link_libraries(${tool} PRIVATE qcompile-core)
  target_precompile_headers(${tool} PRIVATE cmake/Precompiled.h)
endforeach()
target_link_libraries(qcompile PRIVATE CLI11::CLI11)
target_link_libraries(qcompile-opt PRIVATE MLIROptLib)

if(QCOMPILE_FUZZ)
  list(FILTER library_sources INCLUDE REGEX
       "/(compiler/(import|data|interpreter)/|compiler/(Model|Diagnostics)|dialects/(graph|Types)|passes/FoldC|support/)")
  set_property(TARGET qcompile-core PROPERTY SOURCES ${library_sources})
  set(sanitizers -fsanitize=fuzzer,address,undefined,float-cast-overflow -fno-sanitize=vptr)
  target_compile_options(qcompile-core PUBLIC ${sanitizers} -fno-sanitize-recover=all -O1 -gline-tables-only
                         -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
  add_executable(qcompile-fuzz test/fuzz/Readers.cpp)
  target_link_libraries(qcompile-fuzz PRIVATE qcompile-core ${sanitizers})
endif()

add_custom_command(
  OUTPUT examples/stripes.tflite
  COMMAND flatbuffers::flatc --binary --no-warnings -o examples
          ${PROJECT_SOURCE_DIR}/compiler/import/tflite/Schema.fbs
          ${PROJECT_SOURCE_DIR}/examples/stripes/stripes.json
  DEPENDS compiler/import/tflite/Schema.fbs examples/stripes/stripes.json)
add_custom_target(examples ALL DEPENDS examples/stripes.tflite)

set(QCOMPILE_PROGRAM $<TARGET_FILE:qcompile>)
include(cmake/Install.cmake)

# cmake -S . -B build --toolchain cortex-m4.cmake -DMODEL=../stripes/stripes.tflite
cmake_minimum_required(VERSION 3.18)
project(firmware C)

find_package(qcompile REQUIRED)
qcompile_add_model(light MODEL light.mlir TARGET cortex-m4)
qcompile_add_model(stripes MODEL ${MODEL} TARGET cortex-m4 OPTIONS --optimize ram)

add_executable(firmware main.c startup.c)
target_link_libraries(firmware PRIVATE light stripes)
target_link_options(firmware PRIVATE -nostartfiles -T${CMAKE_CURRENT_SOURCE_DIR}/board.ld)

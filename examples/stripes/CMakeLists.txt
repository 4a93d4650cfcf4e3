# cmake -S . -B build -DMODEL=stripes.tflite
cmake_minimum_required(VERSION 3.18)
project(stripes_example C)

find_package(qcompile REQUIRED)
qcompile_add_model(stripes MODEL ${MODEL})

add_executable(main main.c)
target_link_libraries(main PRIVATE stripes)

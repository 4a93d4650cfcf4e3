# What `cmake --install`, the .deb and the wheel hold. QCOMPILE_PROGRAM is the program's path.

install(PROGRAMS ${QCOMPILE_PROGRAM} DESTINATION bin)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(qcompileConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/qcompileConfig.cmake ${PROJECT_BINARY_DIR}/qcompileConfigVersion.cmake
        DESTINATION share/cmake/qcompile)
file(CONFIGURE OUTPUT completion.bash CONTENT "eval \"$(qcompile completion)\"\n")
install(FILES ${PROJECT_BINARY_DIR}/completion.bash
        DESTINATION share/bash-completion/completions RENAME qcompile)
install(FILES README.md DESTINATION share/doc/qcompile)
install(DIRECTORY docs examples DESTINATION share/doc/qcompile)
install(FILES ${PROJECT_BINARY_DIR}/examples/stripes.tflite OPTIONAL
        DESTINATION share/doc/qcompile/examples/stripes)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The qcompile developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Compiles quantized models into static C libraries")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Reads .pt2, .pte, .tflite and .onnx files, and needs no runtime.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "clang-22 | clang | gcc")
include(CPack)

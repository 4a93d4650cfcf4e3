# What `cmake --install`, the .deb and the wheel hold. QCOMPILE_PROGRAM is the program's path.

install(PROGRAMS ${QCOMPILE_PROGRAM} DESTINATION bin)
install(FILES cmake/qcompileConfig.cmake DESTINATION share/cmake/qcompile)
file(CONFIGURE OUTPUT completion.bash CONTENT "eval \"$(qcompile completion)\"\n")
install(FILES ${PROJECT_BINARY_DIR}/completion.bash
        DESTINATION share/bash-completion/completions RENAME qcompile)
install(FILES README.md DESTINATION share/doc/qcompile)
install(DIRECTORY docs examples DESTINATION share/doc/qcompile)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The qcompile developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Compiles quantized models into static C libraries")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Reads .pt2, .pte, .tflite and .onnx files, and needs no runtime.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "clang-22 | clang | gcc")
include(CPack)

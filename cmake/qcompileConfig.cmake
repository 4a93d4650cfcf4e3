# qcompile_add_model(<name> MODEL <file> [TARGET <target>] [OPTIONS <option>...] [DEPENDS <file>...])
#
# Adds the static library <name>, which the project's own C compiler builds. qcompile runs while CMake
# configures, and CMake does so again when the model or one of DEPENDS changes.

find_program(QCOMPILE_EXECUTABLE qcompile REQUIRED NO_CMAKE_FIND_ROOT_PATH NO_DEFAULT_PATH
             HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin")

enable_language(C)

function(qcompile_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MODEL;TARGET" "OPTIONS;DEPENDS")
  if(NOT arg_MODEL OR arg_UNPARSED_ARGUMENTS OR (CMAKE_CROSSCOMPILING AND NOT arg_TARGET))
    message(FATAL_ERROR "qcompile_add_model takes a name, MODEL and, when cross-compiling, TARGET")
  endif()
  if(NOT arg_TARGET)
    set(arg_TARGET host)
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/qcompile/${name}")
  set(command "${QCOMPILE_EXECUTABLE}" "${arg_MODEL}" --name ${name} --target ${arg_TARGET}
              --package sources -o "${folder}" ${arg_OPTIONS})

  set(stamp "${command}")
  foreach(path IN ITEMS "${QCOMPILE_EXECUTABLE}" "${arg_MODEL}" LISTS arg_DEPENDS)
    get_filename_component(files "${path}" ABSOLUTE)
    if(IS_DIRECTORY "${files}")
      file(GLOB_RECURSE files CONFIGURE_DEPENDS "${files}/*")
    elseif(NOT EXISTS "${files}")
      message(FATAL_ERROR "qcompile_add_model: ${files} does not exist")
    endif()
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
    foreach(file IN LISTS files)
      file(MD5 "${file}" version)
      string(MD5 stamp "${stamp} ${file} ${version}")
    endforeach()
  endforeach()
  if(NOT stamp STREQUAL "${QCOMPILE_STAMP_${name}}" OR NOT EXISTS "${folder}/${name}.model.cmake")
    execute_process(COMMAND ${command} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
                    RESULT_VARIABLE status OUTPUT_QUIET)
    if(NOT status EQUAL 0)
      message(FATAL_ERROR "qcompile could not compile ${arg_MODEL}")
    endif()
    set(QCOMPILE_STAMP_${name} "${stamp}" CACHE INTERNAL "")
  endif()
  include("${folder}/${name}.model.cmake")
endfunction()

# Generated files mirror the source tree under the build folder. Each function adds its outputs to
# QCOMPILE_GENERATED.

# qcompile_tablegen(<input.td> <output> <mlir-tblgen options>...)
function(qcompile_tablegen input output)
  set(path ${PROJECT_BINARY_DIR}/${output})
  get_filename_component(folder ${path} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(
    OUTPUT ${path}
    COMMAND ${MLIR_TBLGEN} ${ARGN} ${includes} -I${PROJECT_SOURCE_DIR} --write-if-changed
            ${PROJECT_SOURCE_DIR}/${input} -o ${path}
    DEPENDS ${input} dialects/Attributes.td)
  list(APPEND QCOMPILE_GENERATED ${path})
  return(PROPAGATE QCOMPILE_GENERATED)
endfunction()

# qcompile_dialect(<path without .td> <generator>=<file suffix>...)
function(qcompile_dialect stem)
  foreach(part IN LISTS ARGN)
    string(REPLACE "=" ";" part ${part})
    list(GET part 0 generator)
    list(GET part 1 suffix)
    qcompile_tablegen(${stem}.td ${stem}${suffix}.h.inc -gen-${generator}-decls)
    qcompile_tablegen(${stem}.td ${stem}${suffix}.cpp.inc -gen-${generator}-defs)
  endforeach()
  return(PROPAGATE QCOMPILE_GENERATED)
endfunction()

# qcompile_flatbuffer(<schema.fbs>)
function(qcompile_flatbuffer schema)
  string(REPLACE ".fbs" "_generated.h" path ${PROJECT_BINARY_DIR}/${schema})
  get_filename_component(folder ${path} DIRECTORY)
  add_custom_command(
    OUTPUT ${path}
    COMMAND flatbuffers::flatc --cpp --scoped-enums --no-warnings -o ${folder}
            ${PROJECT_SOURCE_DIR}/${schema}
    DEPENDS ${schema})
  list(APPEND QCOMPILE_GENERATED ${path})
  return(PROPAGATE QCOMPILE_GENERATED)
endfunction()

# qcompile_embed(<folder> <output>): a {name, text} initializer for each file under the folder.
function(qcompile_embed folder output)
  set(root ${PROJECT_SOURCE_DIR}/${folder})
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${root} ${root}/*)
  set(entries "")
  foreach(name IN LISTS names)
    file(READ ${root}/${name} text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/${name})
  endforeach()
  file(WRITE ${PROJECT_BINARY_DIR}/${output}.new "${entries}")
  file(COPY_FILE ${PROJECT_BINARY_DIR}/${output}.new ${PROJECT_BINARY_DIR}/${output}
       ONLY_IF_DIFFERENT)
endfunction()

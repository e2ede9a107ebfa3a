# A module is a folder built as a static library, so a program takes only the files that it calls.
function(add_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main[.]c$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
  target_compile_options(${name} PRIVATE -Wa,-I${PROJECT_SOURCE_DIR})

  # The compiler's dependency files do not list what base/embed.h pulls in.
  foreach(source ${sources})
    file(STRINGS ${source} embedded REGEX "^EMBED\\(")
    string(REGEX MATCHALL "\"[^\"]+\"" embedded "${embedded}")
    list(TRANSFORM embedded REPLACE "\"(.*)\"" "${PROJECT_SOURCE_DIR}/\\1")
    set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${embedded}")
  endforeach()
endfunction()

# The program at path, under the build folder and the install prefix, from the main.c in folder.
function(add_program path folder)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH destination)
  string(REGEX MATCH "^[^/]+" module ${folder})
  add_executable(${name} ${folder}/main.c)
  target_link_libraries(${name} ${module})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${destination}
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../${private_folder})
  install(TARGETS ${name} DESTINATION ${destination})
endfunction()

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

function(add_program name module)
  add_executable(${name} ${module}/main.c)
  target_link_libraries(${name} ${module})
  install(TARGETS ${name} DESTINATION bin)
endfunction()

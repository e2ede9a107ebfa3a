# The launcher's seccomp filters are compiled now, so it needs no libseccomp when it runs.
set(filters ${PROJECT_BINARY_DIR}/generated/filters.h)

add_executable(make-filters jail/seccomp/main.c)
target_include_directories(make-filters PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(make-filters PkgConfig::libseccomp)
set_target_properties(make-filters PROPERTIES RUNTIME_OUTPUT_DIRECTORY generated)

add_custom_command(OUTPUT ${filters} COMMAND make-filters ${filters} DEPENDS make-filters)
target_sources(jail PRIVATE ${filters})
target_include_directories(jail PRIVATE ${PROJECT_BINARY_DIR})

# Loading libraries is a seventh of a launch. Sanitizers need them, and not every system ships
# static ones.
option(GATELATCH_STATIC_LAUNCHER "Link the programs in bin/ statically where that is possible" ON)
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -fPIE)
set(CMAKE_REQUIRED_LINK_OPTIONS -static-pie)
set(CMAKE_REQUIRED_LIBRARIES yaml jansson)
check_c_source_compiles("#include <jansson.h>\n#include <yaml.h>
  int main(void) { return !json_object() || !yaml_get_version_string(); }" HAVE_STATIC_LIBRARIES)

if(GATELATCH_STATIC_LAUNCHER AND HAVE_STATIC_LIBRARIES AND NOT GATELATCH_SANITIZE)
  get_target_property(options gatelatch-jail LINK_OPTIONS)
  list(TRANSFORM options REPLACE "^-pie$" -static-pie)
  # glibc does not start a static program that has a search path.
  set_target_properties(gatelatch gatelatch-jail PROPERTIES
                        LINK_OPTIONS "${options}" LINK_LIBRARIES "" INSTALL_RPATH "")
  target_include_directories(gatelatch-jail PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(gatelatch-jail $<TARGET_FILE:jail> $<TARGET_FILE:egress> $<TARGET_FILE:config>
                        $<TARGET_FILE:base> yaml jansson)
  add_dependencies(gatelatch-jail jail)
endif()

# A VM boots this program, so it is static in every build. With sanitizers, which cannot be, it has
# its own copy of the modules.
if(HAVE_STATIC_LIBRARIES AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(modules jail egress config base)
  if(GATELATCH_SANITIZE)
    add_library(unsanitized STATIC ${filters})
    foreach(module ${modules})
      target_sources(unsanitized PRIVATE $<TARGET_PROPERTY:${module},SOURCES>)
    endforeach()
    target_include_directories(unsanitized PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
    target_compile_options(unsanitized PRIVATE -fno-sanitize=all -g0 -Wa,-I${PROJECT_SOURCE_DIR})
    add_dependencies(unsanitized jail)
    set_target_properties(unsanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    set(modules unsanitized)
  endif()
  add_program(libexec/gatelatch-vm jail/vm)
  add_dependencies(gatelatch-vm ${modules})
  list(TRANSFORM modules REPLACE ".+" "$<TARGET_FILE:\\0>")
  set_target_properties(gatelatch-vm PROPERTIES LINK_LIBRARIES "${modules};yaml;jansson" INSTALL_RPATH ""
                        LINK_OPTIONS "-static-pie;-s;LINKER:-z,relro,-z,now,--gc-sections")
  target_include_directories(gatelatch-vm PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(gatelatch-vm PRIVATE -fno-sanitize=all)
endif()
configure_file(packaging/get-kernel libexec/gatelatch-get-kernel COPYONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/libexec/gatelatch-get-kernel DESTINATION libexec)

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
  set_target_properties(gatelatch-jail PROPERTIES LINK_OPTIONS "${options}" LINK_LIBRARIES "")
  target_include_directories(gatelatch-jail PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(gatelatch-jail $<TARGET_FILE:jail> $<TARGET_FILE:egress> $<TARGET_FILE:config>
                        $<TARGET_FILE:base> yaml jansson)
  add_dependencies(gatelatch-jail jail)
  set_target_properties(gatelatch PROPERTIES LINK_OPTIONS "${options}" LINK_LIBRARIES "")
endif()

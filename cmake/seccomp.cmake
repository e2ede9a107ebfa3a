# The launcher's seccomp filters are compiled now, so it needs no libseccomp when it runs.
set(filters ${PROJECT_BINARY_DIR}/generated/filters.h)

add_executable(make-filters jail/seccomp/main.c)
target_include_directories(make-filters PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(make-filters PkgConfig::libseccomp)
set_target_properties(make-filters PROPERTIES RUNTIME_OUTPUT_DIRECTORY generated)

add_custom_command(OUTPUT ${filters} COMMAND make-filters ${filters} DEPENDS make-filters)
target_sources(jail PRIVATE ${filters})
target_include_directories(jail PRIVATE ${PROJECT_BINARY_DIR})

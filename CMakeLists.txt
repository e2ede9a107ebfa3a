cmake_minimum_required(VERSION 3.20)
project(gatelatch VERSION 0.1.0 LANGUAGES C)

option(GATELATCH_WERROR "Treat warnings as errors" OFF)
option(GATELATCH_TESTS "Build the tests" OFF)
set(GATELATCH_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/flags.cmake)
include(cmake/module.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
foreach(library libh2o-evloop libjwt libssl libcrypto lmdb yaml-0.1 libseccomp jansson libqrencode)
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
endforeach()
find_library(http_parser http_parser REQUIRED)

# From the bottom up: a module may use only those before it.
add_module(base PkgConfig::jansson PkgConfig::libcrypto)
add_module(audit base PkgConfig::lmdb Threads::Threads)
add_module(scopes audit PkgConfig::libjwt)
add_module(policies scopes PkgConfig::yaml-0.1)
add_module(jail policies)
add_module(approvals policies)
add_module(history approvals)
add_module(gateway history PkgConfig::libh2o-evloop PkgConfig::libssl PkgConfig::libseccomp
           ${http_parser})
add_module(host gateway jail)
add_module(cli host PkgConfig::libqrencode)

add_program(gatelatch cli)
add_program(gatelatch-jail jail)
include(cmake/launcher.cmake)

# The build tree mirrors an install prefix, so the programs find the plugin in both.
file(GLOB_RECURSE plugin_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} plugin/*)
list(FILTER plugin_files EXCLUDE REGEX "node_modules")
foreach(file ${plugin_files})
  configure_file(${file} share/gatelatch/${file} COPYONLY)
endforeach()
include(cmake/package.cmake)

if(GATELATCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# Labels: unit, e2e (the stand-in gateway), real (the real OpenClaw) and long.

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(GATELATCH_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python that has pytest")

add_library(unit OBJECT unit/unit.c unit/scene.c)
target_link_libraries(unit PUBLIC cli PkgConfig::cmocka)
target_compile_definitions(unit PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")

file(GLOB sources CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} unit)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()

# The plugin is written for the Node that runs OpenClaw, so its tests come with that install.
file(GLOB sources CONFIGURE_DEPENDS plugin/*.test.js js/*.test.js)
add_test(NAME javascript COMMAND sh -c
         [[PATH=${XDG_CACHE_HOME:-$HOME/.cache}/gatelatch/node/bin:$PATH exec node --test "$@"]]
         sh ${sources})
set_tests_properties(javascript PROPERTIES LABELS real TIMEOUT 300)

function(add_pytest name path label marks)
  add_test(NAME ${name} COMMAND ${GATELATCH_PYTHON} -m pytest -q --durations=5 -m ${marks} ${path})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 900
                       ENVIRONMENT GATELATCH_BIN=${PROJECT_BINARY_DIR}/bin)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS e2e/test_*.py)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  string(REPLACE test_ e2e_ name ${name})
  add_pytest(${name} ${source} e2e "not long")
endforeach()
# One run for all, since a gateway takes long to start.
set(releases ${CMAKE_CURRENT_SOURCE_DIR}/e2e/real/test_releases.py)
add_pytest(real "${CMAKE_CURRENT_SOURCE_DIR}/e2e/real;--ignore=${releases}" real "not long")
add_pytest(releases ${releases} real "not long")
set_tests_properties(real releases PROPERTIES TIMEOUT 4000)
add_pytest(long ${CMAKE_CURRENT_SOURCE_DIR}/e2e/real long long)
set_tests_properties(long PROPERTIES TIMEOUT 7200)

# Programs that tests run inside a jail, where a sanitizer cannot work.
file(GLOB sources CONFIGURE_DEPENDS helpers/*.c)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
endforeach()

# Faults that tests load into the daemon.
file(GLOB sources CONFIGURE_DEPENDS preload/*.c)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_library(${name} MODULE ${source})
  target_compile_options(${name} PRIVATE -fPIC -fno-sanitize=all)
  set_target_properties(${name} PROPERTIES LINK_OPTIONS "")
endforeach()

# Benchmarks, and programs that put a module's function before a test in Python.
file(GLOB sources CONFIGURE_DEPENDS bench/bench_*.c drivers/*.c)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} cli)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS bench/load/*.c)
add_executable(load ${sources})
target_link_libraries(load base)

# scripts/fuzz builds these. Here they only get compile commands, for clang-tidy.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.c)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzz_targets base)

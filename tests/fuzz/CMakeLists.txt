# A project of its own, for scripts/fuzz: it needs clang.
cmake_minimum_required(VERSION 3.20)
project(gatelatch-fuzz LANGUAGES C)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET libjwt libssl libcrypto lmdb yaml-0.1 jansson
                  libuv libseccomp libzstd)

set(CMAKE_C_STANDARD 11)
include_directories(${root})
link_libraries(PkgConfig::libraries http_parser)
add_compile_definitions(_GNU_SOURCE GATELATCH_VERSION="fuzz")
add_compile_options(-gline-tables-only -fno-strict-aliasing -Wa,-I${root}
                    -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)

# All of the core, and the parsers of the jail and of the egress proxy.
set(folders base privsep audit scopes config policies egress jail/policy analysis approvals history
    gateway control agent notify console daemon)
list(TRANSFORM folders REPLACE ".+" "${root}/\\0/*.c")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${root} ${folders})
list(FILTER sources EXCLUDE REGEX
     "/main[.]c$|^privsep/helper[.]c$|^(gateway/front|egress/proxy|notify/sender|daemon/supervisor)/")
list(APPEND sources egress/proxy/http_message.c egress/proxy/swap.c egress/proxy/tls.c
     jail/egress/names.c jail/channel.c jail/vm/mux.c jail/vm/prepare.c jail/vm/wire.c)
list(TRANSFORM sources PREPEND ${root}/)
add_library(parsers STATIC ${sources})

# The compiler's dependency files do not list what base/embed.h pulls in.
file(GLOB_RECURSE embedded ${root}/policies/*.yaml)
list(FILTER sources INCLUDE REGEX "/policies/")
set_source_files_properties(${sources} PROPERTIES OBJECT_DEPENDS "${embedded}")

file(GLOB targets CONFIGURE_DEPENDS *.c)
add_executable(fuzz ${targets})
target_link_libraries(fuzz parsers)
set(planted connect ed25519_verify file_read keyring_load node_free node_parse store_append
    store_commit store_each store_get stream_backlog stream_close stream_handle stream_keep
    stream_write stream_write_from)
list(TRANSFORM planted PREPEND LINKER:--wrap=)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer,address,undefined ${planted})

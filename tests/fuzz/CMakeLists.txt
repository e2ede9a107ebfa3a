# A project of its own, for scripts/fuzz: it needs clang, and only the code that reads input.
cmake_minimum_required(VERSION 3.20)
project(gatelatch-fuzz LANGUAGES C)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET libjwt libssl libcrypto lmdb yaml-0.1 jansson)

set(CMAKE_C_STANDARD 11)
include_directories(${root})
link_libraries(PkgConfig::libraries http_parser)
add_compile_definitions(_GNU_SOURCE GATELATCH_VERSION="fuzz")
add_compile_options(-gline-tables-only -fno-strict-aliasing -Wa,-I${root}
                    -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${root} ${root}/base/*.c ${root}/audit/*.c
     ${root}/scopes/*.c ${root}/policies/*.c ${root}/approvals/*.c ${root}/history/*.c
     ${root}/jail/policy/*.c)
list(FILTER sources EXCLUDE REGEX "^base/net/(loop|stream|acceptor)")
list(FILTER sources EXCLUDE REGEX "^audit/review/(page|report|verify|timeline)")
list(APPEND sources config/dotenv.c egress/rules.c egress/match.c gateway/oauth/form.c
     egress/proxy/http_message.c config/parent_proxy.c
     egress/proxy/tls.c jail/egress/names.c egress/ca.c gateway/proxy/ticket.c)
list(TRANSFORM sources PREPEND ${root}/)
add_library(parsers STATIC ${sources})

# The compiler's dependency files do not list what base/embed.h pulls in.
file(GLOB_RECURSE embedded ${root}/policies/*.yaml)
list(FILTER sources INCLUDE REGEX "/policies/")
set_source_files_properties(${sources} PROPERTIES OBJECT_DEPENDS "${embedded}")

file(GLOB targets CONFIGURE_DEPENDS *.c)
add_executable(fuzz ${targets})
target_link_libraries(fuzz parsers)
set(planted file_read keyring_load node_free node_parse store_append store_commit store_each
    store_get)
list(TRANSFORM planted PREPEND LINKER:--wrap=)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer,address,undefined ${planted})

# Warnings, hardening and sanitizers, for every target.

add_compile_definitions(_GNU_SOURCE GATELATCH_VERSION="${PROJECT_VERSION}")
add_compile_options(
  -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef
  -Wwrite-strings -Wpointer-arith -Wno-missing-field-initializers
  -fstack-protector-strong -fstack-clash-protection -fno-strict-aliasing -fPIE
  -ffunction-sections -fdata-sections -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(-pie LINKER:-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-fcf-protection)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  add_compile_options(-mbranch-protection=standard)
endif()
if(GATELATCH_WERROR)
  add_compile_options(-Werror)
endif()
if(GATELATCH_SANITIZE)
  add_compile_options(-fsanitize=${GATELATCH_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${GATELATCH_SANITIZE})
elseif(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3)
endif()

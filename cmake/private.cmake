# Libraries that Debian 13 lacks go with the programs, so one package serves Debian 12 and 13.

set(private_folder libexec/gatelatch)

# Where the system has no h2o, scripts/deps has unpacked Debian 12's.
set(cache $ENV{XDG_CACHE_HOME})
if(NOT cache)
  set(cache $ENV{HOME}/.cache)
endif()
find_path(h2o_headers h2o.h PATHS ${cache}/gatelatch/h2o/usr/include)
find_library(h2o_library h2o PATHS ${cache}/gatelatch/h2o/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
if(NOT h2o_headers OR NOT h2o_library)
  message(FATAL_ERROR "h2o 2.2 was not found; run scripts/deps")
endif()
add_library(h2o SHARED IMPORTED)
set_target_properties(h2o PROPERTIES IMPORTED_LOCATION ${h2o_library}
                      INTERFACE_INCLUDE_DIRECTORIES ${h2o_headers})

# keep_private(LIBRARY SONAME PACKAGE), if the library is that version of it.
function(keep_private library soname package)
  cmake_path(GET library PARENT_PATH folder)
  if(EXISTS ${folder}/${soname})
    configure_file(${folder}/${soname} ${private_folder}/${soname} COPYONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${private_folder}/${soname} DESTINATION ${private_folder})
    file(REAL_PATH ${folder} folder)
    install(FILES ${folder}/../../share/doc/${package}/copyright OPTIONAL
            DESTINATION share/doc/gatelatch RENAME copyright.${package})
  endif()
endfunction()

keep_private(${h2o_library} libh2o.so.0.13 libh2o0.13)
keep_private(${pkgcfg_lib_libjwt_jwt} libjwt.so.0 libjwt0)

# What is installed beside the programs, and the .deb: `cpack` in the build folder makes it.

set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(packaging ${PROJECT_SOURCE_DIR}/packaging)

# install_output(PATH INPUT FILTER WORD...) has what the words print, through the filter.
function(install_output path input filter)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  add_custom_command(OUTPUT ${path} DEPENDS ${input} VERBATIM
    COMMAND bash -o pipefail -c "\"$@\" | ${filter} >${path}" bash ${ARGN})
  target_sources(manuals PRIVATE ${PROJECT_BINARY_DIR}/${path})
  install(FILES ${PROJECT_BINARY_DIR}/${path} DESTINATION ${folder})
endfunction()

add_custom_target(manuals ALL)
set(cli ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:gatelatch-cli>)
set(page ${packaging}/gatelatch-jail.1)
install_output(share/man/man1/gatelatch.1.gz gatelatch-cli "gzip -9n" ${cli} manual)
install_output(share/man/man1/gatelatch-jail.1.gz ${page} "gzip -9n" cat ${page})
install_output(share/bash-completion/completions/gatelatch gatelatch-cli cat ${cli} completions bash)
install_output(share/zsh/vendor-completions/_gatelatch gatelatch-cli cat ${cli} completions zsh)
install_output(share/fish/vendor_completions.d/gatelatch.fish gatelatch-cli cat ${cli} completions fish)

install(DIRECTORY ${PROJECT_BINARY_DIR}/share/gatelatch DESTINATION share)
install(FILES ${packaging}/gatelatch.service DESTINATION lib/systemd/system)
install(FILES ${packaging}/apparmor DESTINATION share/gatelatch)
install(FILES README.md CHANGELOG.md SECURITY.md CONTRIBUTING.md LICENSE
        DESTINATION share/doc/gatelatch)
install(FILES ${packaging}/debian/copyright DESTINATION share/doc/gatelatch)
install(DIRECTORY docs DESTINATION share/doc/gatelatch)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The gatelatch project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "scoped tokens, approvals, a log and a jail for OpenClaw")
set(CPACK_PACKAGE_DESCRIPTION
    "A reverse proxy that becomes the only holder of an OpenClaw gateway's token.
Clients get narrow tokens, risky changes wait for a person's approval,
everything is recorded, and the agent's tools run in a jail.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "passwd, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "qemu-system-x86, binutils")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${packaging}/debian/postinst ${packaging}/debian/prerm ${packaging}/debian/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)

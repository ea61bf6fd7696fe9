# What `cmake --install` puts in place beside the library, the Debian package of it all, and the
# archive.
include(GNUInstallDirs)

# The package's maintainer is whoever builds it, named as for Debian's own tools.
set(maintainer "Local build <root@localhost>")
if(DEFINED ENV{DEBFULLNAME} AND DEFINED ENV{DEBEMAIL})
    set(maintainer "$ENV{DEBFULLNAME} <$ENV{DEBEMAIL}>")
endif()
set(CPACK_PACKAGE_CONTACT "${maintainer}" CACHE STRING "The maintainer of the Debian package")

set(data ${CMAKE_INSTALL_DATADIR})
set(docs ${data}/doc/thaw)
set(resources ${PROJECT_SOURCE_DIR}/resources)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)

function(install_compressed file name destination)
    set(compressed ${CMAKE_CURRENT_BINARY_DIR}/${name})
    install(CODE "execute_process(COMMAND gzip -9n INPUT_FILE [[${file}]]
                                  OUTPUT_FILE [[${compressed}]] COMMAND_ERROR_IS_FATAL ANY)")
    install(FILES ${compressed} DESTINATION ${destination})
    # It would otherwise stay behind as root's after `sudo cmake --install`.
    install(CODE "file(REMOVE [[${compressed}]])")
endfunction()

install(TARGETS thaw)
install(FILES thaw.desktop DESTINATION ${data}/applications)
install(FILES thaw.xml DESTINATION ${data}/mime/packages)
install(FILES org.thaw.thaw.metainfo.xml DESTINATION ${data}/metainfo)
install(FILES ${resources}/thaw.svg DESTINATION ${data}/icons/hicolor/scalable/apps)
install(FILES ${resources}/thaw.bash DESTINATION ${data}/bash-completion/completions RENAME thaw)
install_compressed(${resources}/thaw.1 thaw.1.gz ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES copyright ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
        DESTINATION ${docs})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${docs})
file(STRINGS ${PROJECT_SOURCE_DIR}/CHANGELOG.md heading REGEX "^## " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+-[0-9]+-[0-9]+" day "${heading}")
execute_process(COMMAND date --utc --rfc-email --date=${day} OUTPUT_VARIABLE released
                OUTPUT_STRIP_TRAILING_WHITESPACE)
configure_file(changelog.in changelog @ONLY)
install_compressed(${CMAKE_CURRENT_BINARY_DIR}/changelog changelog.gz ${docs})

find_package(Qt6 REQUIRED COMPONENTS Core)
cmake_path(APPEND QT6_INSTALL_PREFIX ${QT6_INSTALL_PLUGINS} OUTPUT_VARIABLE plugins)
add_custom_target(archive DEPENDS thaw VERBATIM
    COMMAND ${CMAKE_COMMAND} -Dprogram=$<TARGET_FILE:thaw> -Dplugins=${plugins}
            -Dfolder=${PROJECT_BINARY_DIR}/thaw-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/archive/make.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME thaw)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "workbench for steering a neural network while it trains")
set(CPACK_PACKAGE_DESCRIPTION [[
Freeze and thaw layers with a click, let submodels take turns, choose which
loss trains which part, and see where a gradient is cut. Every run can be
replayed, rewound and compared. Models come in from ONNX, and their weights
go back to PyTorch.

This package holds the window, the command line and the C++ library.]])
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Plugins and fonts are loaded by name, so dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "qt6-qpa-plugins, qt6-wayland, libqt6svg6, fonts-inter, fonts-dejavu-core")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "dataset-fashion-mnist, fonts-noto-cjk")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/shlibs "libthaw 1 thaw (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/triggers
                                       ${CMAKE_CURRENT_BINARY_DIR}/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)

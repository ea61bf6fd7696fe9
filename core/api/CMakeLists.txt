# The library that is installed: one header, and a shared object that hides all else.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(thaw_library SHARED training.cpp thaw/thaw.h)
add_library(Thaw::core ALIAS thaw_library)
set_target_properties(thaw_library PROPERTIES OUTPUT_NAME thaw EXPORT_NAME core
                      VERSION ${PROJECT_VERSION} SOVERSION 1)
target_compile_features(thaw_library PUBLIC cxx_std_17)
target_include_directories(thaw_library INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(thaw_library PRIVATE thaw_core)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(thaw_library PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)
set_target_properties(thaw_library PROPERTIES LINK_DEPENDS ${exports})

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Thaw)
write_basic_package_version_file(ThawConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS thaw_library EXPORT Thaw LIBRARY COMPONENT library)
install(FILES thaw/thaw.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/thaw COMPONENT library)
install(EXPORT Thaw NAMESPACE Thaw:: FILE ThawConfig.cmake DESTINATION ${package} COMPONENT library)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ThawConfigVersion.cmake DESTINATION ${package}
        COMPONENT library)

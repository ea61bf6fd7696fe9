find_package(Qt6 6.4 REQUIRED COMPONENTS Concurrent Widgets Svg PrintSupport Multimedia)
find_package(QCustomPlotQt6 REQUIRED)

# One library a folder, in the order in which they may include each other. A folder's own
# CMakeLists.txt, where it has one, adds what only that folder needs.
set(folders kit jobs document models plots panels editor window)
set(previous thaw_core)
foreach(folder IN LISTS folders)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
    # CMake 3.25 does not run moc again for a header that a glob has newly found.
    file(REMOVE ${CMAKE_CURRENT_BINARY_DIR}/thaw_ui_${folder}_autogen/timestamp)
    add_library(thaw_ui_${folder} STATIC ${sources})
    set_target_properties(thaw_ui_${folder} PROPERTIES AUTOMOC ON AUTORCC ON)
    target_link_libraries(thaw_ui_${folder}
        PUBLIC ${previous} Qt6::Widgets
        PRIVATE Qt6::Concurrent Qt6::Svg Qt6::PrintSupport Qt6::Multimedia
                QCustomPlotQt6::QCustomPlotQt6)
    # Widget code gains nothing from more optimisation, and builds much sooner with less.
    target_compile_options(thaw_ui_${folder} PRIVATE $<$<CONFIG:Release>:-O1>)
    if(DEFINED first)
        target_precompile_headers(thaw_ui_${folder} REUSE_FROM ${first})
    else()
        set(first thaw_ui_${folder})
        target_precompile_headers(${first} PRIVATE <QtWidgets> <filesystem> <map> <set> <span>
                                  <variant> <fmt/format.h>)
    endif()
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
        add_subdirectory(${folder})
    endif()
    set(previous thaw_ui_${folder})
endforeach()

add_library(thaw_ui INTERFACE)
target_link_libraries(thaw_ui INTERFACE ${previous})

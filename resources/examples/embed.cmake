# Builds the examples into thaw_experiment, as the body of core/experiment/example_files.h.
file(GLOB exampleFiles CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.toml
                                         ${CMAKE_CURRENT_LIST_DIR}/*.csv)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${exampleFiles})
set(exampleEntries "")
foreach(path IN LISTS exampleFiles)
    get_filename_component(name ${path} NAME)
    file(READ ${path} text)
    string(APPEND exampleEntries "        {\"${name}\", R\"example(${text})example\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/example_files.cpp @ONLY CONTENT [[
#include "core/experiment/example_files.h"

const std::map<std::string_view, std::string_view>& thaw::exampleFiles() {
    static const std::map<std::string_view, std::string_view> kFiles{
@exampleEntries@    };
    return kFiles;
}
]])
target_sources(thaw_experiment PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/example_files.cpp)

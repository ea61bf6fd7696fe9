find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
if(sources)
    add_executable(thaw ${sources})
    target_link_libraries(thaw PRIVATE thaw_ui CLI11::CLI11)
    set_target_properties(thaw PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

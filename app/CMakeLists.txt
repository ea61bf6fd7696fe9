find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
add_executable(thaw ${sources})
target_link_libraries(thaw PRIVATE thaw_ui CLI11::CLI11)
target_precompile_headers(thaw PRIVATE <algorithm> <filesystem> <functional> <map> <variant>
                          <fmt/format.h>)
# Nothing here is hot, and it builds much sooner with less optimisation.
target_compile_options(thaw PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(thaw PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

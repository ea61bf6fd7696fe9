# tests/fuzz/run builds these with the preset "fuzz". With "address" they get no guidance from
# coverage, and scripts/sanitize only gives them their seeds.
add_library(thaw_fuzz_support OBJECT support.cpp)
target_link_libraries(thaw_fuzz_support PUBLIC thaw_session)

add_executable(fuzz_seeds seeds.cpp)
target_link_libraries(fuzz_seeds PRIVATE thaw_fuzz_support)

file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS fuzzers)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE thaw_fuzz_support)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()

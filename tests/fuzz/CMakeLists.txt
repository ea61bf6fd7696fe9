# A project of its own, which tests/fuzz/run builds with Clang. It compiles only the readers.
cmake_minimum_required(VERSION 3.25)
project(ThawFuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(root ${PROJECT_SOURCE_DIR}/../..)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Libraries REQUIRED IMPORTED_TARGET fmt libutf8proc libxxhash tomlplusplus zlib)

file(GLOB sources CONFIGURE_DEPENDS ${root}/core/base/*.cpp
     ${root}/core/formats/*.cpp ${root}/core/session/metrics_*.cpp)
list(FILTER sources EXCLUDE REGEX "/(version|image[a-z_]*|png|jpeg|sound|sndfile|mp3|npz)[.]cpp$")
foreach(name data/field_info experiment/command engine/train/column session/checkpoint
             session/checksum session/journal)
    list(APPEND sources ${root}/core/${name}.cpp)
endforeach()

add_compile_options(-O1 -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined
                    -fno-sanitize-recover=undefined)
add_link_options(-fsanitize=address,undefined)
add_library(readers OBJECT ${sources} support.cpp)
target_include_directories(readers PUBLIC ${root})
target_link_libraries(readers PUBLIC PkgConfig::Libraries)

add_executable(seeds seeds.cpp)
target_link_libraries(seeds PRIVATE readers)

file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS fuzzers)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE readers)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()

cmake_minimum_required(VERSION 3.25)
project(Thaw VERSION 1.2.0 LANGUAGES C CXX
        DESCRIPTION "Workbench for steering a neural network while it trains")

option(THAW_TESTS "Build the tests" ON)
option(THAW_BINDING "Build and test the Python package with the tests; it needs pybind11" ON)
option(THAW_WERROR "Treat compiler warnings as errors" OFF)
set(THAW_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_AUTOGEN_ORIGIN_DEPENDS OFF) # moc need not wait for the libraries.

# GCC 12 reports overlapping copies and overruns inside std::string that cannot happen.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    # Later ones also take any reference from a call with a temporary argument for dangling.
    add_compile_options(-Wno-dangling-reference -Wno-stringop-overflow)
endif()
if(THAW_WERROR)
    add_compile_options(-Werror)
endif()
if(THAW_SANITIZE)
    add_compile_options(-fsanitize=${THAW_SANITIZE} -fno-sanitize-recover=undefined
                        -fno-omit-frame-pointer -g1)
    add_link_options(-fsanitize=${THAW_SANITIZE})
endif()

find_program(THAW_CCACHE ccache)
if(THAW_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # These settings let ccache see through precompiled headers, moved checkouts, and the new
    # folder in which pip builds each time.
    set(moving ${PROJECT_SOURCE_DIR})
    if(SKBUILD)
        set(moving ${PROJECT_BINARY_DIR})
    endif()
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${moving} CCACHE_NOHASHDIR=1
        CCACHE_DEPEND=1 CCACHE_INODECACHE=1 CCACHE_COMPRESSLEVEL=-1
        CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
        ${THAW_CCACHE})
    add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
endif()
find_program(THAW_MOLD mold)
if(THAW_MOLD)
    add_link_options(-fuse-ld=mold)
endif()

set(coreHeaders <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory> <optional>
                <set> <span> <string> <variant> <vector> <fmt/format.h>)
if(SKBUILD)
    include(app/python/wheel.cmake)
    return()
endif()
add_subdirectory(core)
add_subdirectory(ui)
add_subdirectory(app)
add_subdirectory(resources/packaging)
if(THAW_SANITIZE MATCHES "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    add_subdirectory(tests/fuzz)
endif()
if(THAW_TESTS)
    enable_testing()
    if(THAW_BINDING)
        set(Python_EXECUTABLE /usr/bin/python3 CACHE FILEPATH "The Python to build the binding for")
        add_subdirectory(app/python)
    endif()
    add_subdirectory(tests)
endif()

find_package(Qt6 6.4 REQUIRED COMPONENTS Test Widgets)

# What every test is built with. Test code runs once, so it is not worth optimising.
add_library(thaw_test_options INTERFACE)
target_link_libraries(thaw_test_options INTERFACE Qt6::Test Qt6::Widgets fmt::fmt)
target_include_directories(thaw_test_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(thaw_test_options INTERFACE -O0)
find_package(fmt REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp support/*.h)
add_library(thaw_test_support STATIC ${support})
target_link_libraries(thaw_test_support PUBLIC thaw_test_options)
target_precompile_headers(thaw_test_support PRIVATE <QtTest> <QtWidgets> <filesystem> <map> <set>
                          <span> <variant> <fmt/format.h>)
set_source_files_properties(support/paths.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    COMPILE_DEFINITIONS
    "THAW_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";THAW_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")

# Each FOLDER/NAME_test.cpp is a program. Tests under ui/ link the library of the folder that they
# mirror, and the others the core. Those outside core/ and ui/ may run the thaw program.
file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
foreach(source IN LISTS tests)
    get_filename_component(name ${source} NAME_WE)
    string(REGEX MATCH "^[a-z]+" label ${source})
    add_executable(${name} ${source})
    # Their flags must equal those of the precompiled header, which belongs to a library.
    set_target_properties(${name} PROPERTIES AUTOMOC ON UNITY_BUILD OFF
                          POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${name} PRIVATE -fPIC)
    target_precompile_headers(${name} REUSE_FROM thaw_test_support)
    target_link_libraries(${name} PRIVATE thaw_test_support)
    if(source MATCHES "^core/onnx/")
        target_link_libraries(${name} PRIVATE thaw_core)
    elseif(source MATCHES "^core/")
        target_link_libraries(${name} PRIVATE thaw_train) # All but ONNX, which is slow to build.
    elseif(source MATCHES "^ui/([a-z]+)/")
        target_link_libraries(${name} PRIVATE thaw_ui_${CMAKE_MATCH_1})
    else()
        target_link_libraries(${name} PRIVATE thaw_core)
        if(TARGET thaw)
            add_dependencies(${name} thaw)
        endif()
    endif()
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 600
                         ENVIRONMENT QT_QPA_PLATFORM=offscreen)
endforeach()

add_test(NAME includes COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/includes.cmake)
add_subdirectory(core/onnx)

# The Python package without a framework. scripts/test-frameworks runs the folders below this one.
if(THAW_BINDING)
    file(GLOB pythonTests CONFIGURE_DEPENDS python/test_*.py)
    add_test(NAME binding_test
             COMMAND ${Python_EXECUTABLE} -B -m pytest -p no:cacheprovider ${pythonTests})
    set_tests_properties(binding_test PROPERTIES LABELS python TIMEOUT 600 ENVIRONMENT
        "PYTHONPATH=${PROJECT_BINARY_DIR}/python;THAW_PROGRAM=$<TARGET_FILE:thaw>")
endif()

target_link_libraries(library_test PRIVATE Thaw::core)

# These measure time, so they are built on request and are no tests.
add_executable(engine_benchmark EXCLUDE_FROM_ALL benchmarks/engine_benchmark.cpp)
target_link_libraries(engine_benchmark PRIVATE thaw_core)
add_executable(plot_benchmark EXCLUDE_FROM_ALL benchmarks/plot_benchmark.cpp)
target_link_libraries(plot_benchmark PRIVATE thaw_ui Qt6::Test)

find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus 3.3 REQUIRED)
pkg_check_modules(CoreLibraries REQUIRED IMPORTED_TARGET
                  fftw3f libjpeg libpng libxxhash libzip samplerate sndfile zlib)

# One library a folder, in the order in which they may include each other. A folder's own
# CMakeLists.txt, where it has one, adds what only that folder needs.
set(folders base formats steer experiment data record session engine/kernels engine/variables
            engine/graph engine/layers engine/losses engine/optim engine/train onnx)
set(previous "")
foreach(folder IN LISTS folders)
    cmake_path(GET folder FILENAME name)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
    add_library(thaw_${name} STATIC ${sources})
    target_link_libraries(thaw_${name}
        PUBLIC ${previous} fmt::fmt Threads::Threads
        PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus
                PkgConfig::CoreLibraries)
    if(previous)
        target_precompile_headers(thaw_${name} REUSE_FROM thaw_base)
    else()
        target_include_directories(thaw_base PUBLIC ${PROJECT_SOURCE_DIR})
        target_precompile_headers(thaw_base PRIVATE ${coreHeaders})
    endif()
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
        add_subdirectory(${folder})
    endif()
    set(previous thaw_${name})
endforeach()
# At -O2, GCC leaves even a plain fill or copy of floats scalar. Vector code rounds the same.
foreach(folder kernels layers losses)
    target_compile_options(thaw_${folder} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=cheap>)
endforeach()
set_property(SOURCE base/version.cpp APPEND PROPERTY
             COMPILE_DEFINITIONS THAW_VERSION="${PROJECT_VERSION}")

add_library(thaw_core INTERFACE)
target_link_libraries(thaw_core INTERFACE ${previous})

add_subdirectory(api)

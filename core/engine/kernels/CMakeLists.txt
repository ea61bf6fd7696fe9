# Only written multiply-adds are fused, so that a loop and its tail round alike. The sanitizers'
# instrumentation would keep functions from being inlined, and slow tests tenfold.
function(add_kernel_build target folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    add_library(${target} OBJECT ${sources})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(${target} PRIVATE Eigen3::Eigen)
    target_compile_definitions(${target} PRIVATE EIGEN_NO_DEBUG EIGEN_NO_IO)
    target_compile_options(${target} PRIVATE ${ARGN}
        -O3 -ffp-contract=off -fno-math-errno -fno-sanitize=thread,undefined -Wno-psabi
        "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;--param=max-inline-insns-auto=200>")
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_sources(thaw_kernels PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

add_kernel_build(thaw_portable portable -fno-trapping-math)

# The vector code is built once for each instruction set, each time in a namespace of its own, and
# Eigen with it. It is always optimised, so that no shared inline function is left for the linker
# to merge between builds; a test checks the symbols.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx2_flags -mavx2 -mfma -mbmi)
    set(avx512_flags -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mbmi)
    foreach(build avx2 avx512)
        add_kernel_build(thaw_vector_${build} vector ${${build}_flags})
        target_compile_definitions(thaw_vector_${build} PRIVATE
            THAW_BUILD=${build} Eigen=Eigen_${build})
    endforeach()
endif()

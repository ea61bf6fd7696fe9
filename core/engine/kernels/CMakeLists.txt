# The vector code is built once for each instruction set, each time in a namespace of its own, and
# Eigen with it. It is always optimised, so that no shared inline function is left for the linker
# to merge between builds; a test checks the symbols.
set(builds baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND builds avx2 avx512)
    set(avx2_flags -mavx2 -mfma -mbmi)
    set(avx512_flags -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mbmi)
endif()

file(GLOB vector_sources CONFIGURE_DEPENDS vector/*.cpp)
foreach(build IN LISTS builds)
    add_library(thaw_vector_${build} OBJECT ${vector_sources})
    target_include_directories(thaw_vector_${build} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(thaw_vector_${build} PRIVATE Eigen3::Eigen)
    target_compile_definitions(thaw_vector_${build} PRIVATE
        THAW_BUILD=${build} Eigen=Eigen_${build} EIGEN_NO_DEBUG EIGEN_NO_IO)
    # Only written multiply-adds are fused, so that a loop and its tail round alike. The
    # sanitizers' instrumentation would keep functions from being inlined, and slow tests tenfold.
    target_compile_options(thaw_vector_${build} PRIVATE ${${build}_flags}
        -O3 -ffp-contract=off -fno-math-errno -fno-sanitize=thread,undefined -Wno-psabi
        "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;--param=max-inline-insns-auto=200>")
    set_target_properties(thaw_vector_${build} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_sources(thaw_kernels PRIVATE $<TARGET_OBJECTS:thaw_vector_${build}>)
endforeach()

find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

add_library(thaw_onnx_text STATIC onnx_text.cpp onnx_text.h)
target_include_directories(thaw_onnx_text PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(thaw_onnx_text PRIVATE -O0)
target_link_libraries(thaw_onnx_text PRIVATE onnx)
target_link_libraries(import_test PRIVATE thaw_onnx_text)

find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

if(NOT TARGET ONNX::onnx_proto) # Earlier releases have no namespace.
    add_library(ONNX::onnx_proto ALIAS onnx_proto)
endif()
target_link_libraries(thaw_onnx PRIVATE $<LINK_ONLY:ONNX::onnx_proto>)
# Only these see protobuf. Their flags differ, so they cannot share the precompiled header.
set_source_files_properties(onnx_reader.cpp onnx_writer.cpp TARGET_DIRECTORY thaw_onnx PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON
    COMPILE_DEFINITIONS "ONNX_NAMESPACE=onnx;ONNX_ML=1")
target_include_directories(thaw_onnx SYSTEM PRIVATE ${Protobuf_INCLUDE_DIRS} ${ONNX_INCLUDE_DIRS})

include(${PROJECT_SOURCE_DIR}/resources/examples/embed.cmake)

find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

file(GLOB importer CONFIGURE_DEPENDS import/*.cpp import/*.h)
target_sources(thaw_experiment PRIVATE ${importer})
target_link_libraries(thaw_experiment PRIVATE $<LINK_ONLY:onnx_proto>)
# The reader alone sees protobuf. Its flags differ, so it cannot share the precompiled header.
set_source_files_properties(import/onnx_reader.cpp TARGET_DIRECTORY thaw_experiment PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON
    COMPILE_DEFINITIONS "ONNX_NAMESPACE=onnx;ONNX_ML=1")
target_include_directories(thaw_experiment SYSTEM PRIVATE ${Protobuf_INCLUDE_DIRS}
                           ${ONNX_INCLUDE_DIRS})

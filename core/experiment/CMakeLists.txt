include(${PROJECT_SOURCE_DIR}/resources/examples/embed.cmake)

# The binding, in build/python beside links to the package's files, so that this folder can be put
# on PYTHONPATH.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 REQUIRED CONFIG)

pybind11_add_module(thaw_binding NO_EXTRAS binding.cpp)
target_link_libraries(thaw_binding PRIVATE thaw_session)
set(package ${PROJECT_BINARY_DIR}/python/thaw)
set_target_properties(thaw_binding PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/thaw thaw/*)
list(REMOVE_ITEM modules __pycache__)
foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/thaw/${module} ${package}/${module} SYMBOLIC)
endforeach()

# What pip builds: the binding with the session and what lies above it, and nothing else.

# pkg-config, because find_package would take the libraries of an active conda environment, which
# were built for another compiler.
set(modules eigen3 fmt libutf8proc libxxhash nlohmann_json tomlplusplus zlib)
set(packages libeigen3-dev libfmt-dev libutf8proc-dev libxxhash-dev nlohmann-json3-dev
             libtomlplusplus-dev zlib1g-dev)
set(lacking "")
find_package(PkgConfig)
if(NOT PKG_CONFIG_FOUND)
    set(lacking pkgconf ${packages})
else()
    foreach(module package IN ZIP_LISTS modules packages)
        pkg_check_modules(${module} QUIET ${module})
        if(NOT ${module}_FOUND)
            list(APPEND lacking ${package})
        endif()
    endforeach()
endif()
find_package(Python COMPONENTS Interpreter Development.Module)
if(NOT Python_Development.Module_FOUND)
    list(APPEND lacking python3-dev)
endif()
if(lacking)
    list(JOIN lacking " " lacking)
    message(FATAL_ERROR "Thaw's Python package needs system packages that are lacking. On Debian:\n"
                        "  sudo apt install ${lacking}\n")
endif()
find_package(pybind11 2.10 REQUIRED CONFIG)

set(formats array byte_source cell_text csv_records element_type file_names hash json safetensors
            saved_models tensor_stream text_encoding toml)
list(TRANSFORM formats REPLACE ".+" "core/formats/\\0.cpp")
set(data core/data/field_info.cpp)
foreach(folder base steer experiment record session)
    file(GLOB_RECURSE ${folder} RELATIVE ${PROJECT_SOURCE_DIR} core/${folder}/*.cpp)
    list(FILTER ${folder} EXCLUDE REGEX "/(examples|version)\\.cpp$")
endforeach()

# A translation unit for each folder, apart from the binding and with no path outside the build
# folder. So ccache serves every Python and every clone from one compilation.
set(root ${PROJECT_BINARY_DIR}/source)
file(CREATE_LINK ${PROJECT_SOURCE_DIR} ${root} SYMBOLIC)
add_library(thaw_session STATIC)
foreach(folder base formats steer experiment data record session)
    list(TRANSFORM ${folder} REPLACE ".+" "#include \"\\0\"\n")
    file(WRITE ${PROJECT_BINARY_DIR}/${folder}.cpp ${${folder}})
    target_sources(thaw_session PRIVATE ${PROJECT_BINARY_DIR}/${folder}.cpp)
endforeach()
target_include_directories(thaw_session PUBLIC ${root})
target_precompile_headers(thaw_session PRIVATE ${coreHeaders})
# The wheel needs only the C and C++ runtimes: two libraries are compiled in from their headers, and
# the others are linked in where the system has them as archives. Their names stay private.
target_compile_definitions(thaw_session PUBLIC FMT_HEADER_ONLY)
foreach(module IN LISTS modules)
    target_include_directories(thaw_session SYSTEM PUBLIC ${${module}_INCLUDE_DIRS})
endforeach()
foreach(module libutf8proc libxxhash zlib)
    find_library(${module}_file NAMES lib${${module}_LIBRARIES}.a ${${module}_LIBRARIES}
                 PATHS ${${module}_LIBDIR} NO_DEFAULT_PATH REQUIRED)
    target_link_libraries(thaw_session PUBLIC ${${module}_file})
endforeach()
target_link_options(thaw_session INTERFACE -Wl,--exclude-libs,ALL)
# The linker then drops what only the engine calls, and with it what that refers to.
target_compile_options(thaw_session PRIVATE -ffunction-sections -fdata-sections)
target_link_options(thaw_session INTERFACE -Wl,--gc-sections)

pybind11_add_module(_core NO_EXTRAS ${root}/app/python/binding.cpp ${root}/core/base/version.cpp)
target_compile_definitions(_core PRIVATE THAW_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE thaw_session)
install(TARGETS _core DESTINATION thaw)

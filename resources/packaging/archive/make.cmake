# Packs `program` with every library that it needs but the C and C++ runtimes, its plugins out of
# `plugins`, its fonts and their licences, as `folder`.tar.xz. The licences are those that dpkg has.
cmake_minimum_required(VERSION 3.25)
set(source ${CMAKE_CURRENT_LIST_DIR}/../../..)
function(run)
    execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
    set(output "${output}" PARENT_SCOPE)
endfunction()

file(REMOVE_RECURSE ${folder})
file(COPY ${CMAKE_CURRENT_LIST_DIR}/thaw DESTINATION ${folder}/bin)
file(COPY ${CMAKE_CURRENT_LIST_DIR}/fonts.conf DESTINATION ${folder}/share)
file(COPY ${source}/README.md ${source}/CHANGELOG.md ${source}/LICENSE ${source}/docs
     DESTINATION ${folder})
file(COPY ${program} DESTINATION ${folder}/lib)
file(WRITE ${folder}/lib/qt.conf "[Paths]\nPrefix = .\nPlugins = plugins\n")
run(strip ${folder}/lib/thaw)

# None that uses OpenGL: the system's drivers would meet the archive's older libraries.
set(wanted platforms/libqxcb platforms/libqoffscreen platforms/libqwayland-generic
           wayland-shell-integration/libxdg-shell wayland-decoration-client/libbradient
           iconengines/libqsvgicon imageformats/libqsvg imageformats/libqjpeg imageformats/libqgif
           platforminputcontexts/libcomposeplatforminputcontextplugin)
list(TRANSFORM wanted APPEND .so)
list(TRANSFORM wanted PREPEND ${plugins}/ OUTPUT_VARIABLE modules)
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} MODULES ${modules}
     RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|mvec|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+)\\.so")

# A search path of the old kind comes before LD_LIBRARY_PATH, which conda and clusters often set.
run(patchelf --force-rpath --set-rpath $ORIGIN ${folder}/lib/thaw)
function(carry file place search)
    cmake_path(GET place PARENT_PATH parent)
    file(MAKE_DIRECTORY ${folder}/${parent})
    file(REAL_PATH ${file} file)
    file(COPY_FILE ${file} ${folder}/${place})
    if(search)
        run(patchelf --force-rpath --set-rpath ${search} ${folder}/${place})
    endif()
    # dpkg knows some files of /usr/lib as in /lib.
    string(REGEX REPLACE "^/usr" "*" pattern ${file})
    set(carried ${carried} ${pattern} PARENT_SCOPE)
endfunction()
foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    carry(${library} lib/${name} $ORIGIN)
endforeach()
foreach(module IN LISTS wanted)
    carry(${plugins}/${module} lib/plugins/${module} $ORIGIN/../..)
endforeach()
file(GLOB_RECURSE fonts /usr/share/fonts/Inter-*.otf /usr/share/fonts/DejaVuSans*.ttf)
list(FILTER fonts INCLUDE REGEX "/(Inter-(Regular|Italic|Medium|SemiBold|Bold)|DejaVuSans(Mono)?(-Bold)?)\\.")
foreach(font IN LISTS fonts)
    cmake_path(GET font FILENAME name)
    carry(${font} share/fonts/${name} "")
endforeach()

run(dpkg-query --search ${carried})
string(REGEX MATCHALL "(^|\n)[^:\n]+" packages "${output}")
list(TRANSFORM packages STRIP)
list(APPEND packages libcli11-dev libeigen3-dev nlohmann-json3-dev) # They are compiled in.
list(REMOVE_DUPLICATES packages)
file(COPY /usr/share/common-licenses DESTINATION ${folder}/licenses)
foreach(package IN LISTS packages)
    file(COPY_FILE /usr/share/doc/${package}/copyright ${folder}/licenses/${package}.txt)
endforeach()
run(dpkg-query --show "--showformat=\${Package}: \${source:Package}=\${source:Version}\n" ${packages})
cmake_host_system_information(RESULT system QUERY DISTRIB_PRETTY_NAME)
file(WRITE ${folder}/licenses/README.txt
     "Beside Thaw, this archive has files of these packages of ${system}.\n"
     "Each one's licence is here under its name, and `apt-get source` of what follows the name\n"
     "gives its source.\n\n${output}")

cmake_path(GET folder PARENT_PATH parent)
cmake_path(GET folder FILENAME name)
run(tar --create --file ${folder}.tar.xz "--use-compress-program=xz -3 -T0" --owner=0 --group=0
    --directory ${parent} ${name})
file(REMOVE_RECURSE ${folder})
message(STATUS "Made ${folder}.tar.xz")

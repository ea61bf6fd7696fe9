find_package(GIF 5 REQUIRED)
pkg_check_modules(FormatLibraries REQUIRED IMPORTED_TARGET GLOBAL libexif libmpg123 libtiff-4
                  libutf8proc libwebp libwebpdemux soxr)
# liborcus has its interface's number in every name, so the latest one installed is looked up.
execute_process(COMMAND ${PKG_CONFIG_EXECUTABLE} --list-all OUTPUT_VARIABLE modules ERROR_QUIET)
string(REGEX MATCHALL "liborcus-[0-9.]+" modules "${modules}")
list(SORT modules COMPARE NATURAL ORDER DESCENDING)
pkg_search_module(Orcus REQUIRED ${modules} liborcus)
string(REPLACE liborcus orcus-parser parser ${Orcus_MODULE_NAME})
target_include_directories(thaw_formats SYSTEM PRIVATE ${Orcus_INCLUDE_DIRS})
target_link_libraries(thaw_formats PRIVATE PkgConfig::FormatLibraries ${GIF_LIBRARIES} ${parser})

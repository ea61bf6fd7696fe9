find_package(GIF 5 REQUIRED)
pkg_check_modules(FormatLibraries REQUIRED IMPORTED_TARGET GLOBAL libexif libmpg123 libtiff-4
                  libutf8proc libwebp libwebpdemux)
pkg_check_modules(Orcus REQUIRED liborcus-0.17)
target_include_directories(thaw_formats SYSTEM PRIVATE ${Orcus_INCLUDE_DIRS})
target_link_libraries(thaw_formats PRIVATE PkgConfig::FormatLibraries ${GIF_LIBRARIES}
                      orcus-parser-0.17)

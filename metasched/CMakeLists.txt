pkg_check_modules(PQ REQUIRED IMPORTED_TARGET libpq>=14)
pkg_check_modules(HTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.72 gnutls)
find_package(ZLIB REQUIRED)

foreach(folder engine policies value sim store notifications templates scheduler api)
  add_subdirectory(${folder})
endforeach()

add_executable(grid-metasched backup_file.c identity.c main.c pulse.c safekeeping.c serve.c setup.c)
target_link_libraries(grid-metasched PRIVATE api scheduler sim ZLIB::ZLIB)

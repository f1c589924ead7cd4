pkg_check_modules(PQ REQUIRED IMPORTED_TARGET libpq>=14)
pkg_check_modules(HTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.72 gnutls)

foreach(folder engine policies sim store templates scheduler api)
  add_subdirectory(${folder})
endforeach()

add_executable(grid-metasched identity.c main.c pulse.c serve.c setup.c)
target_link_libraries(grid-metasched PRIVATE api scheduler sim)

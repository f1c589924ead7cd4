# The pages are compiled in, so that the API needs nothing on disk.
set(type.html "text/html; charset=utf-8")
set(type.css "text/css; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.po "text/plain; charset=utf-8")
set(type.svg "image/svg+xml")

file(GLOB paths CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  *.html *.css *.js *.svg pages/*.js ../common/locale/*.po)
set(entries "")
foreach(path ${paths})
  read_literal(${CMAKE_CURRENT_SOURCE_DIR}/${path} literal)
  file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/${path} hash)
  get_filename_component(extension ${path} LAST_EXT)
  string(REPLACE ../common/locale/ "" name ${path})
  string(APPEND entries
    "{\"${name}\", \"${type${extension}}\", \"\\\"${hash}\\\"\", ${literal}},\n")
endforeach()
file(CONFIGURE OUTPUT files.c @ONLY CONTENT
  "#include \"portal/files.h\"\nconst struct portal_file portal_files[] = {\n@entries@{0}};\n")

add_library(portal STATIC ${CMAKE_CURRENT_BINARY_DIR}/files.c)

# The shipped templates are compiled in, so that `grid admin app add calculix` works anywhere.
file(GLOB templates CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/shipped/*.xml)
set(literals "")
foreach(template ${templates})
  get_filename_component(name ${template} NAME_WE)
  read_literal(${template} literal)
  string(APPEND literals "\"${name}\", ${literal},\n")
endforeach()
file(CONFIGURE OUTPUT shipped.c
  CONTENT "const char *const shipped_templates[] = {\n@literals@0};\n" @ONLY)

target_sources(cli PRIVATE admin.c run.c show.c ${CMAKE_CURRENT_BINARY_DIR}/shipped.c)

install(FILES ${templates} DESTINATION share/gridspan/applications COMPONENT applications)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/examples/applications/
  DESTINATION share/gridspan/applications/examples COMPONENT applications)

# Only so that the static checks find its header.
if(GRIDSPAN_TESTS)
  pkg_check_modules(MPICH IMPORTED_TARGET mpich)
  if(MPICH_FOUND)
    add_library(ranks OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/docs/examples/applications/ranks.c)
    target_link_libraries(ranks PRIVATE PkgConfig::MPICH)
  endif()
endif()

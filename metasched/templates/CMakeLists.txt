# Only the centre links libxml2, which takes longer to load than `grid` takes to run.
pkg_check_modules(XML REQUIRED IMPORTED_TARGET libxml-2.0>=2.9)

add_library(templates STATIC expand.c markup.c parameter.c resources.c template.c wording.c)
target_link_libraries(templates PUBLIC common PRIVATE PkgConfig::XML)
unit_test(templates templates)

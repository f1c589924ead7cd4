# The catalogues, at the same place below the build folder as below an installation's prefix.
find_program(MSGFMT msgfmt REQUIRED)
set(folder share/locale/zh_CN/LC_MESSAGES)
set(compiled ${PROJECT_BINARY_DIR}/${folder}/gridspan.mo)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
add_custom_command(OUTPUT ${compiled} DEPENDS zh_CN.po
  COMMAND ${MSGFMT} --check-format --endianness=little --no-hash -o ${compiled}
    ${CMAKE_CURRENT_SOURCE_DIR}/zh_CN.po)
add_custom_target(catalogues DEPENDS ${compiled})
add_dependencies(common catalogues)
install(FILES ${compiled} DESTINATION ${folder} COMPONENT common)

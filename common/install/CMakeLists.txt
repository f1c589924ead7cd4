# The folders below the prefix are fixed and no file names the prefix, so an installation can move.

install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/gridspan COMPONENT common
  PATTERN packaging EXCLUDE PATTERN __pycache__ EXCLUDE)

# install_program(TARGET COMPONENT) installs a program with its completion and its manual page.
# The program writes the page, but for the last sections: they are in TARGET.man.
function(install_program program component)
  set(ending ${CMAKE_CURRENT_SOURCE_DIR}/${program}.man)
  add_custom_command(OUTPUT ${program}.1 DEPENDS ${program} ${ending} VERBATIM
    COMMAND ${program} --manual > ${program}.commands
    COMMAND ${CMAKE_COMMAND} -E cat ${program}.commands ${ending} > ${program}.1)
  add_custom_target(${program}-manual ALL DEPENDS ${program}.1)
  foreach(shell bash fish zsh)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/completion.${shell} ${program}.${shell} @ONLY)
  endforeach()

  set(made ${CMAKE_CURRENT_BINARY_DIR}/${program})
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ${component})
  install(TARGETS ${program} DESTINATION bin)
  install(FILES ${made}.1 DESTINATION share/man/man1)
  install(FILES ${made}.bash DESTINATION share/bash-completion/completions RENAME ${program})
  install(FILES ${made}.fish DESTINATION share/fish/vendor_completions.d)
  install(FILES ${made}.zsh DESTINATION share/zsh/site-functions RENAME _${program})
endfunction()

# install_service(COMPONENT UNIT...) installs systemd's units, with their account and folders.
function(install_service component)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ${component})
  install(FILES ${ARGN} DESTINATION lib/systemd/system)
  install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME gridspan-${component}.conf)
  install(FILES tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME gridspan-${component}.conf)
endfunction()

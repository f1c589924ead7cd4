target_link_options(grid-metasched PRIVATE -Wl,-z,relro,-z,now)
install_program(grid-metasched centre)

# centre_unit(COMMAND TITLE AFTER CAPABILITIES) writes gridspan-COMMAND.service.
function(centre_unit command title after capabilities)
  configure_file(centre.service.in gridspan-${command}.service @ONLY)
endfunction()

# With an order between them, a restart of both stops both before either migrates the database.
centre_unit(api API "postgresql.service gridspan-scheduler.service" CAP_NET_BIND_SERVICE)
centre_unit(scheduler scheduler postgresql.service "")
install_service(centre ${CMAKE_CURRENT_BINARY_DIR}/gridspan-api.service
  ${CMAKE_CURRENT_BINARY_DIR}/gridspan-scheduler.service)
install(FILES centre.conf DESTINATION share/gridspan COMPONENT centre)

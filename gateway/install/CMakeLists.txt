target_link_options(grid-gateway PRIVATE -Wl,-z,relro,-z,now)
install_program(grid-gateway gateway)
install_service(gateway gridspan-gateway.service)

# The helper is not setuid until a site's admin makes it so.
install(TARGETS grid-account-helper grid-runner DESTINATION libexec/gridspan COMPONENT gateway)

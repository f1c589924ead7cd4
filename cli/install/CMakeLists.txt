install_program(grid client)

# Not in bin/, where they would hide a real Slurm. The folder holds grid-slurm and the links to it.
install(TARGETS grid-slurm DESTINATION libexec/gridspan/slurm COMPONENT client)
install(DIRECTORY ${PROJECT_BINARY_DIR}/compat/ DESTINATION libexec/gridspan/slurm COMPONENT client
  PATTERN grid-slurm EXCLUDE)

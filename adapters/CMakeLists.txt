add_library(adapters STATIC account.c account_files.c adapter.c batch.c hostlist.c local.c login.c
  process.c slurm.c slurm_output.c slurm_uses.c)
target_link_libraries(adapters PUBLIC common)

unit_test(slurm_output adapters)

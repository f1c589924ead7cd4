add_library(adapters STATIC account.c account_files.c adapter.c batch.c local.c process.c slurm.c
  slurm_output.c)
target_link_libraries(adapters PUBLIC common)

unit_test(slurm_output adapters)

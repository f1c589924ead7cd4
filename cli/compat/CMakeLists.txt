add_library(cli_compat STATIC
  allocation.c arguments.c associations.c columns.c control.c job_values.c notation.c partitions.c records.c selection.c
  state.c tool.c update.c
  sbatch_job.c sbatch_options.c
  sacct.c sacctmgr.c sbatch.c scancel.c scontrol.c sinfo.c squeue.c srun.c)
target_link_libraries(cli_compat PUBLIC cli)

# Not in bin/, so that only those who put this folder on their PATH lose sight of a real Slurm.
set(folder ${PROJECT_BINARY_DIR}/compat)
add_executable(grid-slurm main.c)
target_link_libraries(grid-slurm PRIVATE cli_compat)
set_target_properties(grid-slurm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
foreach(name sacct sacctmgr sbatch scancel scontrol sinfo squeue srun)
  add_custom_command(TARGET grid-slurm POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink grid-slurm ${folder}/${name})
endforeach()

unit_test(compat cli_compat)

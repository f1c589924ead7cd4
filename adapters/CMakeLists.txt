add_library(adapters STATIC
  account.c budget.c login.c process.c own_commands.c own_files.c
  helper_calls.c helper_pool.c helper_wire.c
  adapter.c local.c
  batch.c batch_capacity.c batch_output.c recall.c xml.c
  gridengine.c gridengine_layout.c gridengine_output.c gridengine_reserve.c gridengine_shape.c
  htcondor.c htcondor_output.c
  lsf.c lsf_nodes.c lsf_output.c lsf_reserve.c
  pbs.c pbs_nodes.c pbs_output.c pbs_reserve.c
  slurm.c slurm_cluster.c slurm_holding.c slurm_output.c slurm_reserve.c slurm_uses.c)
target_link_libraries(adapters PUBLIC common)

unit_test(gridengine_output adapters)
unit_test(htcondor_output adapters)
unit_test(slurm_output adapters)
unit_test(lsf_output adapters)
unit_test(pbs_output adapters)
unit_test(recall adapters)
if(GRIDSPAN_TESTS)
  set_tests_properties(lsf_output pbs_output PROPERTIES SKIP_RETURN_CODE 77)
endif()

add_library(script STATIC
  dialect.c flags.c lsf.c lsf_requirements.c pbs.c pbs_resources.c script.c sge.c
  slurm.c slurm_options.c slurm_readers.c slurm_request.c slurm_values.c summary.c)
target_link_libraries(script PUBLIC common)

if(GRIDSPAN_TESTS)
  add_compile_definitions(GRIDSPAN_TESTS)
endif()

# Static, so that compute nodes need nothing installed. The gateway carries a copy.
add_executable(grid-runner runner/descendants.c runner/files.c runner/hooks.c runner/launch.c
  runner/main.c runner/record.c runner/scratch.c runner/signals.c runner/supervise.c
  runner/environment.c runner/hosts.c runner/memory.c runner/setup.c runner/streams.c)
target_sources(grid-runner PRIVATE runner/checkpoint.c runner/commands.c runner/scan.c
  runner/steps.c)
target_sources(grid-runner PRIVATE runner/srun/main.c runner/srun/options.c runner/srun/placement.c
  runner/srun/plan.c runner/srun/programs.c runner/srun/starters.c runner/srun/step.c
  runner/srun/task.c)
target_link_options(grid-runner PRIVATE -static -s -Wl,--gc-sections)
set(runner_file ${CMAKE_CURRENT_BINARY_DIR}/grid-runner)
set_target_properties(grid-runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(embedded.c PROPERTIES
  COMPILE_DEFINITIONS RUNNER_FILE="${runner_file}" OBJECT_DEPENDS ${runner_file})

add_library(gateway STATIC admission.c binding.c eviction.c hours.c quota.c reload.c rules.c
  holders.c holdings.c inventory.c mapping.c places.c spool_size.c stock.c stocktake.c terms.c
  attempt.c cache.c clients.c config.c description.c embedded.c folder.c follow.c gateway.c
  journal.c lease.c manager_steps.c orders.c progress.c report.c runner/hooks.c runner/record.c session.c
  spool.c spool_steps.c stage_in.c stage_out.c survey.c uses.c variables.c watch.c work.c)
target_sources(gateway PRIVATE booking.c clocks.c history.c part_rules.c parts.c probe.c quarantine.c
  window_guard.c windows.c)
target_sources(gateway PRIVATE urls/download.c urls/faults.c urls/fetch.c urls/haul.c
  urls/homeward.c urls/link.c urls/login.c urls/notes.c urls/pump.c urls/put_s3.c urls/put_sftp.c
  urls/shelf.c urls/steps.c urls/upload.c)
target_sources(gateway PRIVATE checkpoints.c entry.c installed.c recipe.c stage_checkpoint.c)
target_sources(gateway PRIVATE leftovers.c)
target_link_libraries(gateway PUBLIC adapters security)
add_dependencies(gateway grid-runner)

add_executable(grid-gateway background.c commands.c join.c steering.c main.c)
target_sources(grid-gateway PRIVATE app_command.c)
target_sources(grid-gateway PRIVATE check.c check_job.c check_report.c leave.c window_commands.c)
target_link_libraries(grid-gateway PRIVATE gateway)

add_executable(grid-account-helper helper/main.c helper/requests.c)
target_link_libraries(grid-account-helper PRIVATE adapters security)
target_link_options(grid-account-helper PRIVATE -Wl,-z,relro,-z,now)

unit_test(attempt gateway)
unit_test(site_files gateway)
unit_test(site_rules gateway)
unit_test(holdings gateway)

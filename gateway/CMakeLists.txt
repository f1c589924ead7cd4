if(GRIDSPAN_TESTS)
  add_compile_definitions(GRIDSPAN_TESTS)
endif()

# Static, so that compute nodes need nothing installed. The gateway carries a copy.
add_executable(grid-runner
  runner/checkpoint.c runner/commands.c runner/descendants.c runner/environment.c runner/files.c
  runner/hooks.c runner/hosts.c runner/launch.c runner/main.c runner/memory.c runner/record.c
  runner/scan.c runner/scratch.c runner/setup.c runner/signals.c runner/steps.c runner/streams.c
  runner/supervise.c
  runner/srun/main.c runner/srun/options.c runner/srun/placement.c runner/srun/plan.c
  runner/srun/programs.c runner/srun/starters.c runner/srun/step.c runner/srun/task.c)
target_link_options(grid-runner PRIVATE -static -s -Wl,--gc-sections)
set(runner_file ${CMAKE_CURRENT_BINARY_DIR}/grid-runner)
set_target_properties(grid-runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(embedded.c PROPERTIES
  COMPILE_DEFINITIONS RUNNER_FILE="${runner_file}" OBJECT_DEPENDS ${runner_file})

add_library(gateway STATIC
  admission.c attempt.c binding.c booking.c cache.c checkpoints.c clients.c clocks.c config.c
  description.c embedded.c entry.c eviction.c folder.c follow.c gateway.c history.c holders.c
  holdings.c hours.c installed.c inventory.c journal.c lease.c leftovers.c manager_steps.c
  mapping.c orders.c part_rules.c parts.c places.c probe.c progress.c quarantine.c quota.c recipe.c
  reload.c report.c rules.c session.c spool.c spool_size.c spool_steps.c stage_checkpoint.c
  stage_in.c stage_out.c stock.c stocktake.c survey.c terms.c uses.c variables.c watch.c
  window_guard.c windows.c work.c
  runner/hooks.c runner/record.c
  urls/download.c urls/faults.c urls/fetch.c urls/haul.c urls/homeward.c urls/link.c urls/login.c
  urls/notes.c urls/pump.c urls/put_s3.c urls/put_sftp.c urls/shelf.c urls/steps.c urls/upload.c)
target_link_libraries(gateway PUBLIC adapters security)
add_dependencies(gateway grid-runner)

add_executable(grid-gateway
  app_command.c background.c check.c check_job.c check_report.c commands.c join.c leave.c main.c
  steering.c window_commands.c)
target_link_libraries(grid-gateway PRIVATE gateway)

add_executable(grid-account-helper helper/main.c helper/requests.c)
target_link_libraries(grid-account-helper PRIVATE adapters security)
target_link_options(grid-account-helper PRIVATE -Wl,-z,relro,-z,now)

unit_test(attempt gateway)
unit_test(site_files gateway)
unit_test(site_rules gateway)
unit_test(holdings gateway)

add_library(cli STATIC
  actions.c browse.c catalogue.c certificate_login.c client.c collection.c credentials.c
  device_login.c fetch.c fields.c forecast.c home.c inspect.c jobs.c licences.c limits.c login.c
  logs.c notes.c notify.c output.c paths.c places.c portal.c progress.c query.c queues.c shares.c
  show.c sites.c storage.c tally.c tokens.c transcript.c view.c wait.c why.c
  accounting/balance.c accounting/money.c accounting/usage.c accounting/value.c
  admin/admin.c admin/audit.c admin/authorities.c admin/ca_files.c admin/identities.c
  admin/live_settings.c admin/mapfile.c admin/providers.c admin/queues.c admin/recovery.c
  admin/status.c admin/users.c
  files/delivery.c files/harvest.c files/ignore.c files/last_set.c files/listing.c files/stage.c
  files/target.c
  reservations/reserve.c reservations/show.c reservations/timeline.c
  submit/app_job.c submit/attend.c submit/batch.c submit/graph.c submit/launch.c submit/modify.c
  submit/options.c submit/overrides.c submit/parents.c submit/singleton.c submit/submission.c
  submit/submit.c submit/urls.c)
target_link_libraries(cli PUBLIC script security)

add_subdirectory(apps)
add_subdirectory(compat)
add_subdirectory(up)

add_executable(grid main.c)
target_link_libraries(grid PRIVATE cli cli_up)

foreach(name dialects graph script ignore options target urls)
  unit_test(${name} cli)
endforeach()

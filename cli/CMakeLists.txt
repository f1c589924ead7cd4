add_library(cli STATIC
  actions.c browse.c client.c fields.c forecast.c inspect.c jobs.c licences.c login.c notes.c output.c paths.c
  places.c progress.c query.c queues.c results.c shares.c show.c sites.c storage.c view.c why.c
  limits.c logs.c tally.c transcript.c wait.c
  admin/admin.c admin/collection.c admin/live_settings.c admin/queues.c admin/users.c
  admin/recovery.c admin/status.c
  files/delivery.c files/ignore.c files/listing.c files/stage.c files/target.c
  files/harvest.c
  reservations/reserve.c reservations/show.c reservations/timeline.c
  submit/attend.c submit/batch.c submit/launch.c submit/modify.c submit/options.c submit/overrides.c
  submit/graph.c submit/parents.c submit/singleton.c submit/submission.c submit/submit.c)
target_sources(cli PRIVATE credentials.c home.c notify.c submit/urls.c)
target_sources(cli PRIVATE admin/identities.c admin/providers.c device_login.c tokens.c)
target_sources(cli PRIVATE accounting/balance.c accounting/money.c accounting/usage.c
  accounting/value.c)
target_sources(cli PRIVATE admin/audit.c admin/authorities.c admin/ca_files.c admin/mapfile.c)
target_sources(cli PRIVATE certificate_login.c)
target_link_libraries(cli PUBLIC script security)

add_subdirectory(apps)
add_subdirectory(compat)
add_subdirectory(up)

add_executable(grid main.c)
target_link_libraries(grid PRIVATE cli cli_up)

foreach(name dialects graph script ignore options target urls)
  unit_test(${name} cli)
endforeach()

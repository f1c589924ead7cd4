# The migrations are compiled in, in the order of their numbers.
file(GLOB scripts CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/migrations/*.sql)
set(literals "")
foreach(script ${scripts})
  read_literal(${script} literal)
  string(APPEND literals "${literal},\n")
endforeach()
file(CONFIGURE OUTPUT migrations.c
  CONTENT "const char *const migration_scripts[] = {\n@literals@0};\n" @ONLY)

add_library(store STATIC
  arrays.c dependants.c handover.c modify.c obstacle.c parents.c reviews.c supply.c tally.c
  accounts.c actions.c applications.c bookings.c busy.c
  charter.c credentials.c dispatch.c feed.c files.c fleet.c
  inbox.c jobs.c licences.c lifecycle.c live_settings.c members.c moves.c orders.c output.c parts.c questions.c
  queues.c records.c reports.c reservations.c results.c
  backup.c comparison.c federation.c recovery.c services.c
  schema.c sites.c sql.c store.c submit.c transitions.c victims.c wake.c
  allowance.c outlook.c expiry.c garbage.c housekeeping.c load.c
  destinations.c notices.c notifications.c
  ${CMAKE_CURRENT_BINARY_DIR}/migrations.c)
target_sources(store PRIVATE money.c posting.c usage_report.c user_value.c)
target_sources(store PRIVATE identities.c passes.c providers.c)
target_sources(store PRIVATE audit.c gauges.c outside.c)
target_sources(store PRIVATE facts.c image.c mirror.c)
target_link_libraries(store PUBLIC info_service value PRIVATE PkgConfig::PQ)
unit_test(lifecycle store)
unit_test(array store)

if(GRIDSPAN_TESTS)
  target_sources(store PRIVATE late_commit.c mirror_check.c)
  set_source_files_properties(late_commit.c mirror.c mirror_check.c submit.c
    PROPERTIES COMPILE_DEFINITIONS GRIDSPAN_TESTS)
endif()

add_library(common STATIC
  application.c array.c array_layout.c bundle.c calendar.c charter.c checkpoint.c command.c
  completion.c counters.c csv.c dataset.c dependency.c detour.c error.c front_ends.c histogram.c
  hostlist.c http.c inputs.c job.c json.c language.c log.c manifest.c manual.c member.c notify.c
  offer.c output_name.c part.c past_run.c pattern.c periods.c phrasebook.c placeholder.c protocol.c
  remote.c remote_check.c request.c settings.c spec.c storage.c stream_name.c table.c text.c
  transfer.c translator.c tree.c tunables.c units.c url.c url_guard.c url_rules.c)
target_link_libraries(common PUBLIC
  sanitizers Threads::Threads m PkgConfig::GLIB PkgConfig::JANSSON PkgConfig::CURL PkgConfig::CRYPTO)
target_compile_definitions(common PUBLIC
  GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68)
unit_test(units common)
unit_test(output_name common)
unit_test(calendar common)
unit_test(translator common)

add_subdirectory(locale)
add_subdirectory(script)

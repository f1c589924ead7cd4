add_library(common STATIC
  front_ends.c hostlist.c array.c array_layout.c dependency.c output_name.c
  bundle.c calendar.c charter.c command.c counters.c dataset.c detour.c error.c http.c inputs.c job.c json.c log.c manifest.c member.c
  offer.c part.c protocol.c request.c settings.c spec.c storage.c stream_name.c table.c text.c transfer.c tree.c tunables.c units.c)
target_sources(common PRIVATE remote.c remote_check.c url.c url_guard.c url_rules.c)
target_sources(common PRIVATE application.c checkpoint.c notify.c past_run.c placeholder.c)
target_sources(common PRIVATE completion.c manual.c)
target_sources(common PRIVATE csv.c periods.c)
target_sources(common PRIVATE histogram.c)
target_sources(common PRIVATE language.c pattern.c phrasebook.c translator.c)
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

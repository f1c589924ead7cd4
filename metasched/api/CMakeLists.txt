add_library(api STATIC
  amount.c ask.c audit.c audit_routes.c authority_routes.c booking_form.c browser.c call.c centre.c
  charter_routes.c command_record.c deadlines.c dispatcher.c download_route.c errands.c exchange.c
  exposition.c facade.c file_routes.c gate.c gateway_routes.c housekeeper.c identity_routes.c
  invite.c job_routes.c lanes.c licence_terms.c limit_routes.c load_route.c lobby.c member_routes.c
  metrics_route.c minting.c notification_routes.c notify_terms.c oidc_routes.c outsiders.c
  portal_routes.c provider_routes.c refusals.c reservation_routes.c routes.c script_route.c
  server.c session_routes.c setting_routes.c site_routes.c status_route.c submit_route.c
  template_jobs.c template_routes.c terms.c throttle.c token_routes.c traffic.c trust_routes.c
  usage_routes.c value_routes.c waiting.c wake_relay.c)
target_link_libraries(api PUBLIC notifications script store security templates
  PRIVATE portal PkgConfig::HTTPD)

# Under load, glibc's allocator takes a third of the centre's own time. Sanitizers bring theirs.
if(NOT GRIDSPAN_SANITIZE)
  pkg_check_modules(TCMALLOC REQUIRED IMPORTED_TARGET libtcmalloc_minimal)
  target_link_libraries(api PRIVATE PkgConfig::TCMALLOC)
  target_compile_definitions(api PRIVATE GRIDSPAN_TCMALLOC)
endif()

add_library(api STATIC
  application.c ask.c call.c charter_routes.c deadlines.c dispatcher.c exchange.c file_routes.c
  gateway_routes.c invite.c job_routes.c licence_terms.c member_routes.c wake_relay.c reservation_routes.c routes.c
  centre.c server.c setting_routes.c status_route.c
  site_routes.c submit_route.c terms.c trust_routes.c waiting.c)
target_sources(api PRIVATE housekeeper.c lanes.c limit_routes.c lobby.c throttle.c)
target_sources(api PRIVATE template_jobs.c template_routes.c)
target_sources(api PRIVATE download_route.c load_route.c script_route.c)
target_sources(api PRIVATE notification_routes.c notify_terms.c)
target_sources(api PRIVATE
  browser.c gate.c identity_routes.c minting.c session_routes.c token_routes.c
  errands.c facade.c oidc_routes.c provider_routes.c)
target_sources(api PRIVATE amount.c usage_routes.c value_routes.c)
target_sources(api PRIVATE audit.c audit_routes.c authority_routes.c exposition.c metrics_route.c
  command_record.c outsiders.c refusals.c traffic.c)
target_link_libraries(api PUBLIC notifications script store security templates PRIVATE PkgConfig::HTTPD)
target_sources(api PRIVATE portal_routes.c)
target_link_libraries(api PRIVATE portal)

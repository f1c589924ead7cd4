/* The handlers, by the file that has them. routes.c says which route each serves. */
#pragma once

#include "metasched/api/call.h"

#define HANDLER(name) bool name(struct call *call, GError **error)

/* trust_routes.c */
HANDLER(get_authority);
HANDLER(enrol);
HANDLER(renew);
HANDLER(whoami);

/* session_routes.c */
HANDLER(add_link);
HANDLER(begin_session);
HANDLER(end_session);
HANDLER(end_all_sessions);

/* token_routes.c */
HANDLER(list_tokens);
HANDLER(add_token);
HANDLER(remove_token);

/* provider_routes.c */
HANDLER(list_providers);
HANDLER(add_provider);
HANDLER(show_provider);
HANDLER(change_provider);
HANDLER(remove_provider);

/* oidc_routes.c */
HANDLER(begin_browser_sign_in);
HANDLER(finish_browser_sign_in);
HANDLER(begin_device_sign_in);
HANDLER(finish_device_sign_in);

/* identity_routes.c */
HANDLER(list_identities);
HANDLER(add_identity);
HANDLER(remove_identity);

/* submit_route.c */
HANDLER(submit_jobs);

/* job_routes.c */
HANDLER(list_jobs);
HANDLER(wait_for_jobs);
HANDLER(cancel_jobs);
HANDLER(hold_jobs);
HANDLER(release_jobs);
HANDLER(requeue_jobs);
HANDLER(show_job);
HANDLER(explain_job);
HANDLER(modify_job);
HANDLER(signal_job);
HANDLER(migrate_job);
HANDLER(read_output);

/* file_routes.c */
HANDLER(put_chunks);
HANDLER(put_file_set);
HANDLER(get_file_set);
HANDLER(get_chunks);
HANDLER(list_results);
HANDLER(get_result_chunks);

/* notification_routes.c */
HANDLER(list_destinations);
HANDLER(add_destination);
HANDLER(remove_destination);
HANDLER(test_destination);
HANDLER(list_notifications);

/* download_route.c */
HANDLER(download_result);

/* script_route.c */
HANDLER(inspect_script);

/* load_route.c */
HANDLER(show_load);

/* limit_routes.c */
HANDLER(show_limits);
HANDLER(discard_jobs);

/* member_routes.c */
HANDLER(list_users);
HANDLER(add_user);
HANDLER(change_user);
HANDLER(remove_user);
HANDLER(invite_user);
HANDLER(revoke_user);
HANDLER(add_site);
HANDLER(change_site);
HANDLER(remove_site);
HANDLER(invite_site);
HANDLER(revoke_site);

/* site_routes.c */
HANDLER(list_sites);
HANDLER(show_site);
HANDLER(show_timeline);
HANDLER(drain_site);
HANDLER(resume_site);
HANDLER(abandon_site);

/* reservation_routes.c */
HANDLER(list_reservations);
HANDLER(add_reservation);
HANDLER(show_reservation);
HANDLER(change_reservation);
HANDLER(remove_reservation);

/* charter_routes.c */
HANDLER(list_accounts);
HANDLER(add_account);
HANDLER(change_account);
HANDLER(remove_account);
HANDLER(list_queues);
HANDLER(add_queue);
HANDLER(change_queue);
HANDLER(remove_queue);
HANDLER(list_licences);
HANDLER(add_licence);
HANDLER(change_licence);
HANDLER(remove_licence);
HANDLER(show_shares);

/* template_routes.c */
HANDLER(list_applications);
HANDLER(add_application);
HANDLER(show_application);
HANDLER(change_application);
HANDLER(remove_application);
HANDLER(check_application);
HANDLER(expand_and_submit_jobs);

/* usage_routes.c */
HANDLER(show_usage);
HANDLER(list_budgets);
HANDLER(list_prices);
HANDLER(set_price);
HANDLER(remove_price);

/* value_routes.c */
HANDLER(show_value);
HANDLER(set_criteria);
HANDLER(import_scores);

/* status_route.c */
HANDLER(show_health);
HANDLER(show_readiness);
HANDLER(show_status);
HANDLER(show_recovery);

/* metrics_route.c */
HANDLER(show_metrics);

/* audit_routes.c */
HANDLER(list_audit);

/* authority_routes.c */
HANDLER(list_authorities);
HANDLER(put_authority);
HANDLER(put_crls);
HANDLER(remove_authority);

/* setting_routes.c */
HANDLER(list_settings);
HANDLER(get_setting);
HANDLER(set_setting);

/* portal_routes.c */
HANDLER(get_portal);
HANDLER(get_portal_file);
HANDLER(get_portal_page);

/* gateway_routes.c */
HANDLER(gateway_hello);
HANDLER(gateway_orders);
HANDLER(gateway_report);
HANDLER(gateway_output);
HANDLER(gateway_history);
HANDLER(gateway_leave);

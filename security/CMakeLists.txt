add_library(security STATIC
  account_map.c authority.c enrolment.c invitation.c membership.c papers.c pem.c role.c)
target_sources(security PRIVATE grid_certificate.c outside.c outside_files.c redaction.c subject.c)
target_sources(security PRIVATE base64url.c id_token.c oidc.c web.c web_key.c)
target_link_libraries(security PUBLIC common)

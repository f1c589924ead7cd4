add_library(security STATIC
  account_map.c authority.c base64url.c enrolment.c grid_certificate.c id_token.c invitation.c
  membership.c oidc.c outside.c outside_files.c papers.c pem.c redaction.c role.c subject.c web.c
  web_key.c)
target_link_libraries(security PUBLIC common)

add_library(security STATIC
  account_map.c authority.c enrolment.c invitation.c membership.c papers.c pem.c role.c)
target_link_libraries(security PUBLIC common)

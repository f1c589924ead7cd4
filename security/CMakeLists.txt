add_library(security STATIC authority.c invitation.c membership.c pem.c role.c)
target_link_libraries(security PUBLIC common)

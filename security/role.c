/* The names of members' kinds and of roles. */
#include "security/role.h"

#include <stddef.h>

const char *const member_kind_names[] = {"user", "site", NULL};

const char *role_name(enum role role)
{
    switch (role) {
    case ROLE_USER:
        return "user";
    case ROLE_OPERATOR:
        return "operator";
    case ROLE_SITE:
        return "site";
    case ROLE_NOBODY:
        break;
    }
    return "nobody";
}

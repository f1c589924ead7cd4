/* Members' roles, and their names. */
#include "security/role.h"

enum role role_of(const struct member *member)
{
    if (member->kind == MEMBER_SITE)
        return ROLE_SITE;
    return member->is_operator ? ROLE_OPERATOR : ROLE_USER;
}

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

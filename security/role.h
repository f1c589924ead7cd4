/* Who can call the centre. */
#pragma once

#include "common/member.h"

/* Bits, so that a route can name several. A caller has exactly one. */
enum role {
    ROLE_NOBODY = 1 << 0,
    ROLE_USER = 1 << 1,
    ROLE_OPERATOR = 1 << 2,
    ROLE_SITE = 1 << 3,
};

enum role role_of(const struct member *member);
const char *role_name(enum role role);

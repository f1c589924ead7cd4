/* A user or a site of the federation. */
#pragma once

#include "common/text.h"

#include <stdint.h>

enum member_kind { MEMBER_USER, MEMBER_SITE };
extern const char *const member_kind_names[];

struct member {
    int64_t id;
    enum member_kind kind;
    bool is_operator;
    char name[NAME_MAX_LENGTH + 1];
};

/* The names of members' kinds. */
#include "common/member.h"

const char *const member_kind_names[] = {"user", "site", NULL};

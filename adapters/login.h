/* The environment of the account's login shell. */
#pragma once

#include "adapters/account.h"

/* Where the profiles fail, it warns and returns that of a plain shell. */
GStrv login_capture(const struct account *account, GError **error);

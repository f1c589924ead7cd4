/* Which mail addresses and webhooks the operator allows. At first there are none. */
#pragma once

#include "common/tunables.h"
#include "common/url_rules.h"
#include "metasched/store/destinations.h"

enum { TARGET_MAX_BYTES = 1000 };

/* Refuses a list of the settings that has an item which could never match. */
bool targets_check_settings(const struct notify_settings *settings, GError **error);

/* The one spelling of a mail address or a webhook's URL, and which of the two it is. */
char *target_parse(const char *text, enum channel *channel, GError **error);

/* For a target that is spelt so. A webhook's addresses are known only when it is called. */
bool target_check_allowed(const struct notify_settings *settings, enum channel channel,
                          const char *target, GError **error);

/* For the log and for operators, since the rest of a URL may be a secret. */
char *target_public(enum channel channel, const char *target);

/* Clear the rules afterwards. */
struct url_rules webhook_rules(const struct notify_settings *settings);

/* The centre must take whatever a gateway says of an attempt, or the site's reports stop. */
#pragma once

#include "common/protocol.h"

static inline void check_report(const struct attempt_status *status)
{
    GError *error = NULL;
    g_autoptr(json_t) sent = attempt_status_to_json(status);
    struct attempt_status received;

    attempt_status_from_json(sent, &received, &error);
    g_assert_no_error(error);
    g_assert_cmpint(received.phase, ==, status->phase);
    if (status->phase == PHASE_ENDED) {
        g_assert_cmpint(received.outcome, ==, status->outcome);
        g_assert_cmpint(received.exit_code, ==, status->exit_code);
        g_assert_cmpint(received.signal, ==, status->signal);
    }
    attempt_status_clear(&received);
}

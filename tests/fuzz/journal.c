/* The gateway's journal: one that opens gives attempts and bookings that can be acted on and
 * reported, takes more lines, and holds the same after it is rewritten. */
#include "gateway/journal.h"

#include "gateway/booking.h"
#include "gateway/entry.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/reporting.h"

#define NOW INT64_C(1772373600000)
#define TOKEN "ffffffffffffffffffffffffffffffff"

static void check_attempt(const char *token, const json_t *entry)
{
    struct attempt *attempt = attempt_from_entry(token, json_object_get(entry, "order"), entry);

    /* The gateway finds it, its folder and its entry by that token. */
    g_assert_cmpstr(attempt->order->token, ==, token);
    g_assert_cmpint(attempt_deadline(attempt), >=, 0);
    g_assert_cmpint(NOW - attempt->node_ahead, !=, INT64_MIN);
    g_assert_cmpint(NOW - attempt->suspension.since, <=, NOW);

    /* What may have started is never prepared or submitted again. */
    if (json_get_bool(entry, "intended") || json_object_get(entry, "claim")) {
        g_assert_cmpint(attempt_spool_step(attempt, NOW), !=, SPOOL_PREPARE);
        g_assert_cmpint(attempt_manager_step(attempt, NOW), !=, MANAGER_SUBMIT);
    }
    check_report(&attempt->status);
    attempt_free(attempt);
}

static void check_booking(const char *token, const json_t *entry)
{
    GError *error = NULL;
    struct booking *booking = booking_new(entry, &error);

    if (!fuzz_outcome(booking, &error))
        return;
    g_assert_cmpstr(booking->order.token, ==, token);
    g_assert_cmpint(booking_cpus(&booking->order), >=, 0);
    if (booking_stands(booking))
        g_free(booking_damage(booking, &(struct site_reservation){.end = INT64_MAX}, NOW));
    booking_free(booking);
}

static void check_reopened(const struct journal *journal, enum journal_mode mode)
{
    GError *error = NULL;
    owned(journal) again = journal_open(fuzz_folder(), mode, &error);

    g_assert_no_error(error);
    g_assert_cmpstr(journal_id(again), ==, journal_id(journal));
    g_assert_cmpint(journal_position(again).epoch, ==, journal_position(journal).epoch);
    g_assert_cmpint(journal_position(again).after, ==, journal_position(journal).after);
    g_assert_true(json_equal(journal_entries(again), journal_entries(journal)));
    g_assert_cmpint(journal_is_blank(again), ==, journal_is_blank(journal));
}

void fuzz_target(GString *input)
{
    GError *error = NULL;
    const char *token;
    json_t *entry;

    g_free(fuzz_file("log", input->str, input->len));
    owned(journal) journal = journal_open(fuzz_folder(), JOURNAL_WRITE, &error);

    if (!fuzz_outcome(journal, &error))
        return;
    g_assert_true(journal_position(journal).epoch >= 0 && journal_position(journal).after >= 0);
    json_object_foreach (journal_entries(journal), token, entry) {
        if (!text_is_hex(token, TOKEN_LENGTH))
            continue;
        check_attempt(token, entry);
        check_booking(token, entry);
    }
    journal_update(journal, TOKEN, json_pack("{s:b}", "intended", true), JOURNAL_DURABLE);
    g_assert_true(journal_commit(journal, NULL));
    check_reopened(journal, JOURNAL_SEIZE);
    check_reopened(journal, JOURNAL_READ);
    fuzz_empty_folder();
}

/* A gateway's account of the large inputs in its caches. */
#include "gateway/holdings.h"
#include "tests/unit/check.h"

#include <glib/gstdio.h>

#define MIB(count) ((int64_t)(count) << 20)

static char *listed(struct holdings *holdings)
{
    g_autoptr(GHashTable) inputs = holdings_list(holdings);
    g_autoptr(json_t) json = inputs_to_json(inputs);

    return json_dumps(json, JSON_COMPACT);
}

TEST(it_keeps_what_each_cache_could_across_a_restart)
{
    g_autofree char *dir = g_dir_make_tmp("gridspan-holdings-XXXXXX", NULL);
    g_autofree char *file = g_build_filename(dir, "cached-inputs", NULL);
    owned(holdings) holdings = holdings_new(dir, 100, 1000);

    holdings_note(holdings, HELD_FILE_SET, 1, MIB(40));
    holdings_note(holdings, HELD_FILE_SET, 2, MIB(40));
    holdings_note(holdings, HELD_DOWNLOAD, 3, MIB(900));
    holdings_note(holdings, HELD_FILE_SET, 4, MIB(101));
    holdings_note(holdings, HELD_FILE_SET, 5, MIB(INPUT_MIN_MIB) - 1);
    holdings_note(holdings, HELD_FILE_SET, 1, MIB(40));
    assert_text(listed(holdings), "[[1,40],[2,40],[3,900]]");
    holdings_note(holdings, HELD_FILE_SET, 6, MIB(40));
    assert_text(listed(holdings), "[[1,40],[3,900],[6,40]]");

    owned(holdings) restarted = holdings_new(dir, 50, 1000);
    assert_text(listed(restarted), "[[3,900],[6,40]]");
    assert_int_equal(g_remove(file) | g_remove(dir), 0);
}

TEST(many_small_inputs_do_not_push_out_a_large_one)
{
    owned(holdings) holdings = holdings_new("/nonexistent", 0, 100000);

    holdings_note(holdings, HELD_DOWNLOAD, 1, MIB(5000));
    for (uint32_t key = 2; key < 2 * INPUTS_PER_SITE; key++)
        holdings_note(holdings, HELD_DOWNLOAD, key, MIB(10));

    g_autoptr(GHashTable) inputs = holdings_list(holdings);
    assert_int_equal(g_hash_table_size(inputs), INPUTS_PER_SITE);
    assert_int_equal(inputs_size_mib(inputs, 1), 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_keeps_what_each_cache_could_across_a_restart),
        cmocka_unit_test(many_small_inputs_do_not_push_out_a_large_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

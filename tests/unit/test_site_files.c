/* What a site keeps on disk: the journal, the runner's records, the cache, and the spool. */
#include "common/text.h"
#include "common/tree.h"
#include "gateway/journal.h"
#include "gateway/runner/record.h"
#include "gateway/staging.h"
#include "tests/unit/check.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct scratch {
    char *top;
    char *dir; /* top/in */
    char *log;
    struct account *account; /* whose spool is the top */
};

static int make_scratch(void **state)
{
    struct scratch *scratch = *state = g_new0(struct scratch, 1);

    scratch->top = g_dir_make_tmp("gridspan-XXXXXX", NULL);
    scratch->dir = g_build_filename(scratch->top, "in", NULL);
    scratch->log = g_build_filename(scratch->dir, "log", NULL);
    scratch->account = account_new(scratch->top, NULL);
    return !account_make_folder(scratch->account, "in", NULL);
}

static int remove_scratch(void **state)
{
    g_autofree struct scratch *scratch = *state;
    int failed = !account_remove(scratch->account, "in", NULL) || rmdir(scratch->top) != 0;

    account_free(scratch->account);
    g_free(scratch->top);
    g_free(scratch->dir);
    g_free(scratch->log);
    return failed;
}

static void note(struct journal *journal, const char *token, const char *field, const char *value)
{
    journal_update(journal, token, json_pack("{s:s}", field, value), JOURNAL_LAZY);
    assert_true(journal_commit(journal, NULL));
}

static const char *noted(const struct journal *journal, const char *token, const char *field)
{
    return json_get_text(json_object_get(journal_entries(journal), token), field);
}

TEST(a_journal_acknowledges_only_what_is_committed)
{
    const struct scratch *scratch = *state;
    owned(journal) journal = journal_open(scratch->dir, JOURNAL_WRITE, NULL);

    journal_move(journal, (struct journal_position){1, 5});
    assert_int_equal(journal_position(journal).after, 0);
    note(journal, "a", "want", "run");
    assert_int_equal(journal_position(journal).after, 5);

    owned(journal) again = journal_open(scratch->dir, JOURNAL_READ, NULL);
    assert_string_equal(journal_id(again), journal_id(journal));
    assert_int_equal(journal_position(again).after, 5);
    assert_string_equal(noted(again, "a", "want"), "run");
}

TEST(a_journal_that_is_cut_anywhere_opens_and_goes_on)
{
    const struct scratch *scratch = *state;
    owned(journal) first = journal_open(scratch->dir, JOURNAL_WRITE, NULL);
    g_autofree char *text = NULL;
    size_t size;

    note(first, "a", "want", "run");
    note(first, "a", "want", "cancel");
    assert_true(g_file_get_contents(scratch->log, &text, &size, NULL));
    size_t last_line = g_strrstr_len(text, (gssize)size - 1, "\n") + 1 - text;
    for (size_t cut = last_line; cut < size; cut++) {
        assert_true(g_file_set_contents(scratch->log, text, (gssize)cut, NULL));
        owned(journal) torn = journal_open(scratch->dir, JOURNAL_WRITE, NULL);
        note(torn, "b", "want", "run");
        owned(journal) mended = journal_open(scratch->dir, JOURNAL_READ, NULL);
        assert_string_equal(noted(mended, "a", "want"), "run");
        assert_string_equal(noted(mended, "b", "want"), "run");
    }
}

TEST(a_damaged_journal_is_refused_by_line)
{
    const struct scratch *scratch = *state;
    GError *error = NULL;
    const char *const lines[] = {"{oops", "{'epoch':-1}", "{'tokem':'a','set':{}}",
                                 "{'token':'a','set':1}",
                                 "{'token':'a','set':{'order':{'token':'b'}}}"};

    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autofree char *text = g_strconcat("{'format':1,'id':'x'}\n", lines[i], "\n{}\n", NULL);

        g_file_set_contents(scratch->log, g_strdelimit(text, "'", '"'), -1, NULL);
        assert_null(journal_open(scratch->dir, JOURNAL_WRITE, &error));
        assert_refused(&error, "damaged at line 2");
    }
}

TEST(compaction_keeps_the_state_and_moves_outcomes_to_the_history)
{
    const struct scratch *scratch = *state;
    owned(journal) journal = journal_open(scratch->dir, JOURNAL_WRITE, NULL);
    g_autofree char *script = g_strnfill(1 << 20, 'x');

    note(journal, "live", "want", "run");
    for (char token[] = "a"; *token < 'g'; token[0]++) {
        note(journal, token, "script", script);
        journal_retire(journal, token, json_pack("{s:s}", "outcome", "completed"));
    }
    note(journal, "live", "phase", "running");

    owned(journal) again = journal_open(scratch->dir, JOURNAL_READ, NULL);
    g_autoptr(GArray) files = account_list(scratch->account, "in", 10, NULL);
    assert_int_equal(json_object_size(journal_entries(again)), 1);
    assert_string_equal(noted(again, "live", "want"), "run");
    assert_true(journal_was_retired(again, "a") && journal_was_retired(again, "f"));
    assert_int_equal(files->len, 2);
    for (unsigned i = 0; i < files->len; i++)
        assert_in_range(g_array_index(files, struct folder_entry, i).info.st_size, 100, 4 << 20);
}

TEST(any_text_survives_a_record_and_no_part_of_one_is_taken)
{
    static const char *const pieces[] = {"\n", "\\", "n", "=", "end=", "arg=", "中", "\xff"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) value = g_string_new(NULL);
        struct record_writer writer;
        struct record record = {0};
        for (int i = g_rand_int_range(random, 0, 8); i > 0; i--)
            g_string_append(value, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        record_begin(&writer);
        record_put(&writer, "arg", value->str);
        record_end(&writer);
        for (size_t cut = 0; cut < writer.size; cut++)
            assert_false(record_parse(writer.text, cut, &record));
        assert_true(record_parse(writer.text, writer.size, &record));
        assert_string_equal(record_get(&record, "arg"), value->str);
        assert_null(record_next(&record, "arg", record_get(&record, "arg")));
        free(writer.text);
    }
}

TEST(the_cache_stays_within_its_limit)
{
    const struct scratch *scratch = *state;
    owned(cache) cache = cache_new(scratch->dir, 10 * 4096);

    for (int i = 0; i < 50; i++) {
        g_autoptr(GBytes) data = g_bytes_new(&i, sizeof i);
        g_autofree char *hash = chunk_hash(data);
        const struct manifest_file file = {.size = sizeof i, .chunks = (char *[]){hash, NULL}};
        assert_null(cache_get(cache, (struct chunk_ref){&file}));
        cache_put(cache, (struct chunk_ref){&file}, data);
        g_autoptr(GArray) files = account_list(scratch->account, "in", 100, NULL);
        assert_in_range(files->len, 1, 10);
    }
}

/* Folders that are named after the set. */
static void cache_folders(struct cache *cache, const char *file_set, int count)
{
    owned(manifest) manifest = manifest_new();

    for (int i = 0; i < count; i++) {
        g_autofree char *path = g_strdup_printf("%s/%d", file_set, i);
        assert_true(manifest_add_folder(manifest, path, NULL));
    }
    cache_put_manifest(cache, file_set, manifest);
}

TEST(the_cache_gives_a_set_its_own_manifest_or_none)
{
    enum { SETS = 1000 };
    owned(cache) cache = cache_new("unused", 0);
    int kept = 0;

    for (int i = 0; i < 2 * SETS; i++) {
        g_autofree char *file_set = g_strdup_printf("set%d", i % SETS);
        g_autofree char *path = g_strconcat(file_set, "/0", NULL);
        if (i < SETS)
            cache_folders(cache, file_set, 1);
        owned(manifest) found = cache_get_manifest(cache, file_set);
        assert_true(found ? manifest_find(found, path) != NULL : i >= SETS);
        kept += found && i >= SETS;
    }
    assert_in_range(kept, 1, SETS / 2);
    cache_folders(cache, "large", 2000);
    assert_null(cache_get_manifest(cache, "large"));
}

TEST(a_tree_of_any_depth_is_removed)
{
    const struct scratch *scratch = *state;
    auto_fd folder = open(scratch->dir, O_RDONLY | O_DIRECTORY);

    for (int depth = 0; depth < 3000; depth++) {
        auto_fd above = folder;
        assert_int_equal(mkdirat(above, "d", 0700), 0);
        folder = openat(above, "d", O_RDONLY | O_DIRECTORY);
    }
    assert_true(account_remove(scratch->account, "in", NULL));
    assert_false(g_file_test(scratch->dir, G_FILE_TEST_EXISTS));
}

TEST(a_command_is_killed_at_its_deadline_and_its_complaint_is_quoted)
{
    const struct scratch *scratch = *state;
    const char *const slow[] = {"sleep", "100", NULL};
    const char *const cross[] = {"sh", "-c", "cat >&2; exit 1", NULL};
    GError *error = NULL;

    assert_null(account_run(scratch->account, &(struct invocation){slow}, &error));
    assert_refused(&error, "sleep did not answer");
    assert_null(
        account_run(scratch->account, &(struct invocation){cross, NULL, "a\nb\n", 60}, &error));
    assert_refused(&error, "sh failed: a b");
}

TEST(patterns_take_files_and_folders)
{
    assert_true(stage_out_matches("*.dat", "a.dat"));
    assert_false(stage_out_matches("*.dat", "deep/a.dat"));
    assert_true(stage_out_matches("./out/", "out/deep/a"));
    assert_false(stage_out_matches("out", "output"));
    assert_true(stage_out_matches("**/*.dat", "a.dat"));
    assert_true(stage_out_matches("out/**/*.dat", "out/x/y/a.dat"));
    assert_true(stage_out_matches(".", "anything"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_journal_acknowledges_only_what_is_committed, make_scratch,
                                        remove_scratch),
        cmocka_unit_test_setup_teardown(a_journal_that_is_cut_anywhere_opens_and_goes_on,
                                        make_scratch, remove_scratch),
        cmocka_unit_test_setup_teardown(a_damaged_journal_is_refused_by_line, make_scratch,
                                        remove_scratch),
        cmocka_unit_test_setup_teardown(
            compaction_keeps_the_state_and_moves_outcomes_to_the_history, make_scratch,
            remove_scratch),
        cmocka_unit_test_setup_teardown(any_text_survives_a_record_and_no_part_of_one_is_taken,
                                        make_scratch, remove_scratch),
        cmocka_unit_test_setup_teardown(the_cache_stays_within_its_limit, make_scratch,
                                        remove_scratch),
        cmocka_unit_test(the_cache_gives_a_set_its_own_manifest_or_none),
        cmocka_unit_test_setup_teardown(a_tree_of_any_depth_is_removed, make_scratch,
                                        remove_scratch),
        cmocka_unit_test_setup_teardown(
            a_command_is_killed_at_its_deadline_and_its_complaint_is_quoted, make_scratch,
            remove_scratch),
        cmocka_unit_test_setup_teardown(patterns_take_files_and_folders, make_scratch,
                                        remove_scratch),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

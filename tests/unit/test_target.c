/* What fetch does with paths and times that no honest site would send. */
#include "cli/files/target.h"
#include "common/tree.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#undef fail /* cmocka has its own */
#include <cmocka.h>

struct folder {
    char *path;
    int fd;
};

static int make_folder(void **state)
{
    struct folder *folder = g_new(struct folder, 1);

    folder->path = g_dir_make_tmp("gridspan-target-XXXXXX", NULL);
    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY);
    *state = folder;
    return folder->fd < 0;
}

/* Fails if a test left anything behind. */
static int remove_folder(void **state)
{
    struct folder *folder = *state;
    int status = rmdir(folder->path);

    close(folder->fd);
    g_free(folder->path);
    g_free(folder);
    return status;
}

static void paths_that_leave_the_folder_are_never_written(void **state)
{
    const struct folder *folder = *state;
    g_autofree char *absolute = g_build_filename(folder->path, "x", NULL);
    g_autofree char *name = g_path_get_basename(folder->path);
    g_autofree char *round_trip = g_build_filename("..", name, "x", NULL);
    char *const paths[] = {absolute, round_trip, "link/x", "a/../x", "..", ""};

    assert_int_equal(symlinkat(".", folder->fd, "link"), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        const struct target target = {paths[i]};

        assert_int_equal(target_judge(&target, folder->fd, NULL), VERDICT_OBSTRUCTED);
        assert_null(draft_begin(&target, folder->fd, NULL));
    }
    assert_int_equal(unlinkat(folder->fd, "link", 0), 0);
}

static void an_unfinished_draft_leaves_nothing(void **state)
{
    const struct folder *folder = *state;
    const struct target target = {"x"};
    g_autoptr(GBytes) data = g_bytes_new_static("half", 4);
    owned(draft) draft = draft_begin(&target, folder->fd, NULL);

    assert_true(draft_append(draft, data, NULL));
    assert_int_equal(faccessat(folder->fd, "x", F_OK, 0), -1);
}

static void a_time_in_the_future_is_not_taken_over(void **state)
{
    const struct folder *folder = *state;
    const struct manifest_file file = {.modified = INT64_MAX, .chunks = (char *[]){NULL}};
    const struct target target = {"x", .parts = {&file}, .part_count = 1};
    owned(draft) draft = draft_begin(&target, folder->fd, NULL);
    struct stat status;

    assert_true(draft_commit(draft, NULL));
    assert_int_equal(fstatat(folder->fd, "x", &status, 0), 0);
    assert_true(status.st_mtime <= time(NULL) + 1);
    assert_int_equal(unlinkat(folder->fd, "x", 0), 0);
}

#define in_folder(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        in_folder(paths_that_leave_the_folder_are_never_written),
        in_folder(an_unfinished_draft_leaves_nothing),
        in_folder(a_time_in_the_future_is_not_taken_over),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The entry point and the checks that all fuzz targets use. */
#include "tests/fuzz/fuzz.h"

#include "common/tree.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

enum { OPEN_FOLDERS_MAX = 8 };

static char *folder;

/* GLib's own fatal messages raise SIGTRAP, on which libFuzzer does not save the input. */
static void abort_on_message(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                             const char *message, G_GNUC_UNUSED void *context)
{
    g_printerr("ERROR: %s\n", message);
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* With no room to spare, so that the sanitizer sees a read past the end. */
    GString input = {g_malloc(size + 1), size, size + 1};

    memcpy(input.str, data, size);
    input.str[size] = '\0';
    g_log_set_default_handler(abort_on_message, NULL);
    fuzz_target(&input);
    g_free(input.str);
    return 0;
}

void fuzz_choose(const struct fuzz_case *cases, size_t count, GString *input)
{
    char *rest = input->str;
    const char *name = strsep(&rest, "\n");
    size_t chosen = g_str_hash(name) % count;

    for (size_t i = 0; i < count; i++)
        if (g_str_equal(cases[i].name, name))
            chosen = i;
    if (rest)
        cases[chosen].run(rest);
}

char *fuzz_next(char **rest)
{
    char *text = *rest;

    *rest += strcspn(text, "\f");
    if (**rest)
        *(*rest)++ = '\0';
    return text;
}

bool fuzz_outcome(bool succeeded, GError **error)
{
    if (succeeded) {
        g_assert_no_error(*error);
        return true;
    }
    g_assert_nonnull(*error);
    g_autoptr(json_t) sent = error_to_json(*error);

    g_assert_cmpstr((*error)->message, !=, "");
    g_assert_nonnull(json_get_text(json_object_get(sent, "error"), "message"));
    g_assert_cmpint(error_code(*error), !=, ERR_INTERNAL);
    g_clear_error(error);
    return false;
}

json_t *fuzz_json(const char *text, size_t size)
{
    GError *error = NULL;
    json_t *json = json_parse(text, size, &error);

    fuzz_outcome(json, &error);
    return json;
}

void fuzz_same_json(json_t *a, json_t *b)
{
    g_autofree char *first = json_dumps(a, JSON_SORT_KEYS | JSON_ENCODE_ANY);
    g_autofree char *second = json_dumps(b, JSON_SORT_KEYS | JSON_ENCODE_ANY);

    g_assert_nonnull(first);
    g_assert_cmpstr(first, ==, second);
    json_decref(a);
    json_decref(b);
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, struct FTW *place)
{
    return place->level > 0 ? remove(path) : 0;
}

void fuzz_empty_folder(void)
{
    nftw(folder, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
}

static void remove_folder(void)
{
    fuzz_empty_folder();
    remove(folder);
}

const char *fuzz_folder(void)
{
    if (!folder) {
        folder = g_dir_make_tmp("gridspan-fuzz-XXXXXX", NULL);
        g_assert_nonnull(folder);
        atexit(remove_folder);
    }
    return folder;
}

char *fuzz_file(const char *name, const char *contents, size_t size)
{
    char *path = g_build_filename(fuzz_folder(), name, NULL);
    auto_fd fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    g_assert_true(fd >= 0 && fd_write_all(fd, contents, size));
    return path;
}

/* Checking and converting what a job says about its checkpoints. */
#include "common/checkpoint.h"

#include "common/manifest.h"
#include "common/text.h"
#include "common/units.h"

#include <fnmatch.h>
#include <signal.h>

#define FIELD "checkpoint"

void checkpointing_clear(struct checkpointing *checkpointing)
{
    g_strfreev(checkpointing->files);
    *checkpointing = (struct checkpointing){0};
}

static bool check_pattern(const char *pattern, GError **error)
{
    if (!manifest_check_path(pattern, error))
        return false;
    if (!strstr(pattern, "**"))
        return true;
    error_set(error, ERR_INVALID_INPUT, _("a checkpoint's pattern cannot have **: \"%.100s\""),
              pattern);
    error_hint(error, _("Name a folder to take all that is in it."));
    return false;
}

bool checkpointing_check(const struct checkpointing *checkpointing, GError **error)
{
    const int signal = checkpointing->signal;

    if (!checkpointing->files && !signal && !checkpointing->grace_s)
        return true;
    if (!checkpointing->files || !checkpointing->files[0]) {
        error_set(error, ERR_INVALID_INPUT, _("the job's checkpoint has no files"));
        error_hint(error, _("Name them with --checkpoint."));
        return false;
    }
    if (g_strv_length(checkpointing->files) > CHECKPOINT_MAX_PATTERNS)
        return fail(error, ERR_TOO_LARGE, _("a checkpoint can have at most %d patterns"),
                    CHECKPOINT_MAX_PATTERNS);
    if (signal == SIGKILL || signal == SIGSTOP || signal == SIGTSTP || signal == SIGCONT ||
        signal == SIGCHLD)
        return fail(error, ERR_INVALID_INPUT, _("the signal %s cannot ask for a checkpoint"),
                    signal_name(signal));
    if (checkpointing->grace_s > CHECKPOINT_MAX_GRACE_S)
        return fail(error, ERR_INVALID_INPUT, _("a checkpoint's grace can be at most %dh"),
                    CHECKPOINT_MAX_GRACE_S / 3600);
    for (char **pattern = checkpointing->files; *pattern; pattern++)
        if (!check_pattern(*pattern, error))
            return false;
    return true;
}

bool checkpointing_takes(const struct checkpointing *checkpointing, const char *path)
{
    for (char **pattern = checkpointing->files; pattern && *pattern; pattern++)
        if (fnmatch(*pattern, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

void checkpointing_write(const struct checkpointing *checkpointing, json_t *spec)
{
    const int signal = checkpointing->signal ? checkpointing->signal : SIGUSR1;
    const json_int_t grace_s =
        checkpointing->grace_s ? checkpointing->grace_s : CHECKPOINT_DEFAULT_GRACE_S;

    if (checkpointing->files)
        json_object_set_new(spec, FIELD,
                            json_pack("{s:o, s:s, s:I}", "files",
                                      json_from_strings(checkpointing->files), "signal",
                                      signal_name(signal), "grace_s", grace_s));
}

struct checkpointing checkpointing_read(struct reader *spec, enum unknown_fields unknown)
{
    const json_t *json = reader_object(spec, FIELD);
    struct checkpointing checkpointing = {0};

    if (!json || spec->failed)
        return checkpointing;
    struct reader in = reader_begin(json, spec->error);

    checkpointing.files = reader_strings(&in, "files", CHECKPOINT_MAX_PATTERNS, MANIFEST_MAX_PATH);
    checkpointing.signal = reader_signal(&in, "signal");
    if (!checkpointing.signal)
        checkpointing.signal = SIGUSR1;
    checkpointing.grace_s =
        reader_int(&in, "grace_s", 1, CHECKPOINT_MAX_GRACE_S, CHECKPOINT_DEFAULT_GRACE_S);
    spec->failed = !reader_end(&in, unknown);
    if (spec->failed)
        g_prefix_error(spec->error, "\"" FIELD "\": ");
    return checkpointing;
}

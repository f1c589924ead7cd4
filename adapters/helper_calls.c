/* Packing requests, and unpacking their answers. */
#include "adapters/helper_calls.h"

#include "common/log.h"

enum { FORK_PATIENCE_S = 20 };

static bool order(struct deputy deputy, struct helper_call call, GError **error)
{
    g_autoptr(GVariant) answer = helper_call(deputy, call, error);

    return answer != NULL;
}

int helper_open(struct deputy deputy, const char *path, enum access access, GError **error)
{
    int file = -1;

    order(deputy,
          (struct helper_call){HELPER_OPEN, g_variant_new("(^ayu)", path, access), .file = &file},
          error);
    return file;
}

bool helper_set_modified(struct deputy deputy, const char *path, int64_t seconds, GError **error)
{
    GVariant *arguments = g_variant_new("(^ayx)", path, seconds);

    return order(deputy, (struct helper_call){HELPER_SET_MODIFIED, arguments}, error);
}

bool helper_make_folder(struct deputy deputy, const char *path, GError **error)
{
    return order(deputy, (struct helper_call){HELPER_MAKE_FOLDER, g_variant_new("(^ay)", path)},
                 error);
}

bool helper_publish(struct deputy deputy, const char *folder, const char *name, const char *text,
                    GError **error)
{
    GVariant *arguments = g_variant_new("(^ay^ay^ay)", folder, name, text);

    return order(deputy, (struct helper_call){HELPER_PUBLISH, arguments}, error);
}

bool helper_remove(struct deputy deputy, const char *path, GError **error)
{
    return order(deputy, (struct helper_call){HELPER_REMOVE, g_variant_new("(^ay)", path)}, error);
}

GArray *helper_list(struct deputy deputy, const char *path, size_t limit, GError **error)
{
    GVariant *arguments = g_variant_new("(^ayt)", path, (guint64)limit);
    g_autoptr(GVariant) answer =
        helper_call(deputy, (struct helper_call){HELPER_LIST, arguments}, error);
    GArray *entries = answer ? folder_entry_array_new() : NULL;

    for (size_t i = 0; answer && i < g_variant_n_children(answer); i++) {
        g_autoptr(GVariant) info = NULL;
        struct folder_entry entry = {0};

        g_variant_get_child(answer, i, "(^ay@ay)", &entry.name, &info);
        if (g_variant_get_size(info) == sizeof entry.info)
            g_variant_store(info, &entry.info);
        g_array_append_val(entries, entry);
    }
    return entries;
}

bool helper_start(struct deputy deputy, const char *log, const char *const *argv,
                  char *const *environment, pid_t *pid, GError **error)
{
    GVariant *arguments = g_variant_new("(^ay^aay^aay)", log, argv, environment);
    g_autoptr(GVariant) answer =
        helper_call(deputy, (struct helper_call){HELPER_START, arguments, FORK_PATIENCE_S}, error);

    if (answer)
        *pid = g_variant_get_int32(answer);
    return answer != NULL;
}

GString *helper_run(struct deputy deputy, const struct own_command *command, GError **error)
{
    GVariant *arguments = g_variant_new("(^aay^aay^ayib)", command->argv, command->environment,
                                        command->input, command->deadline_s, command->any_status);
    g_autoptr(GVariant) answer = helper_call(
        deputy, (struct helper_call){HELPER_RUN, arguments, command->deadline_s + FORK_PATIENCE_S},
        error);

    return answer ? g_string_new_len(g_variant_get_data(answer), (gssize)g_variant_get_size(answer))
                  : NULL;
}

void helper_signal(struct deputy deputy, pid_t pid, int signal)
{
    g_autoptr(GError) error = NULL;

    if (!order(deputy, (struct helper_call){HELPER_SIGNAL, g_variant_new("(ii)", pid, signal)},
               &error))
        log_warning(NULL, NULL, "%s", error->message);
}

char *helper_variable(struct deputy deputy, pid_t pid, const char *name, GError **error)
{
    GVariant *arguments = g_variant_new("(i^ay)", pid, name);
    g_autoptr(GVariant) answer =
        helper_call(deputy, (struct helper_call){HELPER_VARIABLE, arguments}, error);

    return answer ? g_variant_dup_bytestring(answer, NULL) : NULL;
}

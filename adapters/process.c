/* Reading /proc. */
#include "adapters/process.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum { FIELD_STATE = 0, FIELD_SESSION = 3, FIELD_START = 19 };

enum lookup { LOOKUP_FOUND, LOOKUP_GONE, LOOKUP_FAILED };

static char *read_file(pid_t pid, const char *file, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", (int)pid, file);
    char *text = NULL;

    return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

static enum lookup look_up(pid_t pid, struct process *process)
{
    g_autofree char *text = read_file(pid, "stat", NULL);

    if (!text)
        return kill(pid, 0) == 0 || errno == EPERM ? LOOKUP_FAILED : LOOKUP_GONE;
    const char *name_end = strrchr(text, ')');
    if (!name_end)
        return LOOKUP_FAILED;
    g_auto(GStrv) fields = g_strsplit(name_end + strlen(") "), " ", FIELD_START + 2);
    if (g_strv_length(fields) <= FIELD_START)
        return LOOKUP_FAILED;
    process->pid = pid;
    process->start = g_ascii_strtoull(fields[FIELD_START], NULL, 10);
    process->leads_session = g_ascii_strtoll(fields[FIELD_SESSION], NULL, 10) == pid;
    process->stopped = fields[FIELD_STATE][0] == 'T';
    return strchr("ZX", fields[FIELD_STATE][0]) ? LOOKUP_GONE : LOOKUP_FOUND;
}

bool process_find(pid_t pid, struct process *process)
{
    return look_up(pid, process) == LOOKUP_FOUND;
}

bool process_may_live(const struct process *process)
{
    struct process now;
    enum lookup lookup = look_up(process->pid, &now);

    return lookup == LOOKUP_FAILED ||
           (lookup == LOOKUP_FOUND && (!process->start || now.start == process->start));
}

bool process_is_stopped(const struct process *process)
{
    struct process now;

    return process_find(process->pid, &now) && now.start == process->start && now.stopped;
}

uid_t process_user(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", (int)pid);
    struct stat info;

    return stat(path, &info) == 0 ? info.st_uid : ANY_USER;
}

GArray *process_list(uid_t uid)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);

    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        pid_t pid = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (pid > 0 && (uid == ANY_USER || process_user(pid) == uid))
            g_array_append_val(pids, pid);
    }
    return pids;
}

GStrv split_at_nul(const char *data, size_t size)
{
    GPtrArray *strings = g_ptr_array_new();

    for (size_t at = 0; at < size; at += strnlen(data + at, size - at) + 1)
        g_ptr_array_add(strings, g_strndup(data + at, strnlen(data + at, size - at)));
    g_ptr_array_add(strings, NULL);
    return (GStrv)g_ptr_array_free(strings, FALSE);
}

GStrv process_strings(pid_t pid, const char *file)
{
    size_t size = 0;
    g_autofree char *data = read_file(pid, file, &size);

    return split_at_nul(data, data ? size : 0);
}

char *process_variable(pid_t pid, const char *name)
{
    g_auto(GStrv) environment = process_strings(pid, "environ");
    const char *value = g_environ_getenv(environment, name);

    return g_strdup(value ? value : "");
}

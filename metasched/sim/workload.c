/* The cleaning is that of Gaussier et al. (SC'15), so that results can be compared with theirs. */
#include "metasched/sim/workload.h"

#include "common/request.h"
#include "common/units.h"

#include <errno.h>
#include <math.h>
#include <zlib.h>

enum { DAY_S = 86400, MAX_DAYS = 100000, SWF_FIELDS = 18, LINE_MAX_BYTES = 4096 };

/* Counted from 0. */
enum field { NUMBER = 0, SUBMIT = 1, RUN = 3, GIVEN = 4, ASKED = 7, LIMIT = 8, USER = 11 };

#define VALUE_MAX 1e11

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gzFile, gzclose, NULL)

static void site_clear(void *site)
{
    g_free(((struct trace_site *)site)->path);
}

void workload_free(struct workload *workload)
{
    if (!workload)
        return;
    g_array_unref(workload->sites);
    g_array_unref(workload->jobs);
    g_ptr_array_unref(workload->user_names);
    g_free(workload);
}

static bool parse_site(const char *text, struct trace_site *site, GError **error)
{
    g_auto(GStrv) parts = g_regex_split_simple("^(.+?):([0-9]+)(?::([0-9]+))?\\z", text,
                                               G_REGEX_RAW | G_REGEX_DOTALL, 0);
    const guint count = g_strv_length(parts);

    *site = (struct trace_site){0};
    if (count < 4)
        return fail(error, ERR_USAGE, _("\"%s\" is not TRACE:CPUS[:SKIP_DAYS]"), text);
    if (!parse_integer(parts[2], 1, REQUEST_MAX_CPUS, &site->cpus, error) ||
        (count > 4 && !parse_integer(parts[3], 0, MAX_DAYS, &site->skip_days, error)))
        return false;
    site->path = g_strdup(parts[1]);
    return true;
}

static bool parse_fields(const char *line, int64_t fields[static SWF_FIELDS], GError **error)
{
    int count = 0;

    for (char *end; *(line += strspn(line, " \t\r\n")); line = end, count++) {
        const double value = g_ascii_strtod(line, &end);

        if (end == line || (*end && !g_ascii_isspace(*end)) || !(fabs(value) <= VALUE_MAX))
            return fail(error, ERR_INVALID_INPUT,
                        _("field %d, \"%.*s\", is not a number up to 1e11"), count + 1,
                        (int)MIN(strcspn(line, " \t\r\n"), 40), line);
        if (count < SWF_FIELDS)
            fields[count] = (int64_t)value;
    }
    return count >= SWF_FIELDS ||
           fail(error, ERR_INVALID_INPUT, _("it has %d fields, and SWF has %d"), count, SWF_FIELDS);
}

static bool read_line(struct workload *workload, int home, const char *line, GError **error)
{
    const int64_t size = g_array_index(workload->sites, struct trace_site, home).cpus;
    int64_t field[SWF_FIELDS] = {0};

    line += strspn(line, " \t\r\n");
    if (*line == ';' || !*line)
        return true;
    if (!parse_fields(line, field, error))
        return false;
    const struct trace_job job = {home,
                                  field[NUMBER],
                                  field[USER],
                                  field[SUBMIT],
                                  field[ASKED] > 0 ? field[ASKED] : field[GIVEN],
                                  field[LIMIT],
                                  MIN(field[RUN], field[LIMIT])};

    if (job.cpus > 0 && field[ASKED] <= size && field[GIVEN] <= size && job.run > 0 &&
        job.submit >= 0)
        g_array_append_val(workload->jobs, job);
    return true;
}

static bool read_trace(struct workload *workload, int home, GError **error)
{
    const char *path = g_array_index(workload->sites, struct trace_site, home).path;
    g_auto(gzFile) file = gzopen(path, "rbe");
    char line[LINE_MAX_BYTES];
    int status;

    if (!file)
        return fail_errno(error, _("cannot read \"%s\""), path);
    for (size_t number = 1; gzgets(file, line, sizeof line); number++) {
        const char *text = line + (number == 1 && g_str_has_prefix(line, "\xef\xbb\xbf") ? 3 : 0);

        gzerror(file, &status);
        if (status != Z_OK)
            break;
        if (g_str_has_prefix(line, "\xff\xfe") || g_str_has_prefix(line, "\xfe\xff"))
            error_set(error, ERR_INVALID_INPUT, _("it is saved as UTF-16; save it as UTF-8"));
        else if (!g_str_has_suffix(line, "\n") && !gzeof(file))
            error_set(error, ERR_INVALID_INPUT, _("it does not end within %d bytes of text"),
                      LINE_MAX_BYTES);
        else if (line[strcspn(line, "\r")] && !strchr("\r\n", line[strcspn(line, "\r") + 1]))
            error_set(error, ERR_INVALID_INPUT, _("its lines end with CR alone; save it with LF"));
        else if (read_line(workload, home, text, error))
            continue;
        g_prefix_error(error, _("%s, line %zu: "), path, number);
        return false;
    }
    const char *cause = gzerror(file, &status);

    return status == Z_OK || fail(error, ERR_FILE, _("cannot read the trace: %s"), cause);
}

/* Shifts the jobs from `first` on, which are one trace's, and numbers their users. Returns their
 * last submit. */
static int64_t settle_trace(struct workload *workload, size_t first, int64_t skip_days)
{
    g_autoptr(GHashTable) users = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct trace_job *jobs = &g_array_index(workload->jobs, struct trace_job, 0);
    int64_t begin = INT64_MAX, last = INT64_MIN;

    for (size_t i = first; i < workload->jobs->len; i++)
        begin = MIN(begin, jobs[i].submit);
    for (size_t i = first; i < workload->jobs->len; i++) {
        if (!g_hash_table_contains(users, &jobs[i].user)) {
            g_hash_table_insert(users, g_memdup2(&jobs[i].user, sizeof jobs[i].user),
                                GSIZE_TO_POINTER(++workload->users));
            g_ptr_array_add(workload->user_names,
                            g_strdup_printf("s%du%ld", jobs[i].home, (long)jobs[i].user));
        }
        jobs[i].user = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(users, &jobs[i].user));
        jobs[i].submit -= begin + skip_days * DAY_S;
        last = MAX(last, jobs[i].submit);
    }
    return last;
}

static int by_arrival(const void *left, const void *right)
{
    const struct trace_job *a = left, *b = right;

    if (a->submit != b->submit)
        return a->submit < b->submit ? -1 : 1;
    return a->home != b->home ? a->home - b->home
                              : (a->number > b->number) - (a->number < b->number);
}

static void keep_until(GArray *jobs, int64_t last)
{
    guint kept = 0;

    for (size_t i = 0; i < jobs->len; i++) {
        const struct trace_job job = g_array_index(jobs, struct trace_job, i);

        if (job.submit >= 0 && job.submit <= last)
            g_array_index(jobs, struct trace_job, kept++) = job;
    }
    g_array_set_size(jobs, kept);
    g_array_sort(jobs, by_arrival);
}

static bool add_site(struct workload *workload, const char *text, int64_t *last, GError **error)
{
    const size_t first = workload->jobs->len;
    struct trace_site site;

    if (!parse_site(text, &site, error))
        return false;
    g_array_append_val(workload->sites, site);
    if (!read_trace(workload, (int)workload->sites->len - 1, error))
        return false;
    if (workload->jobs->len == first) {
        error_set(error, ERR_INVALID_INPUT, _("\"%s\" has no job that can be used"), site.path);
        error_detail(error,
                     _("A job needs a run time, a requested time, and at most its site's CPUs."));
        return false;
    }
    const int64_t own_last = settle_trace(workload, first, site.skip_days);

    *last = MIN(*last, own_last);
    return true;
}

struct workload *workload_load(char *const *sites, int64_t days, GError **error)
{
    owned(workload) workload = g_new0(struct workload, 1);
    int64_t last = days ? days * DAY_S - 1 : INT64_MAX;

    workload->sites = g_array_new(FALSE, FALSE, sizeof(struct trace_site));
    workload->jobs = g_array_new(FALSE, FALSE, sizeof(struct trace_job));
    workload->user_names = g_ptr_array_new_with_free_func(g_free);
    g_array_set_clear_func(workload->sites, site_clear);
    for (; *sites; sites++)
        if (!add_site(workload, *sites, &last, error))
            return NULL;
    keep_until(workload->jobs, last);
    if (workload->jobs->len > 0)
        return g_steal_pointer(&workload);
    error_set(error, ERR_INVALID_INPUT, _("no job is left after the skipped days"));
    return NULL;
}

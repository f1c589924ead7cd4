/* Reading PBS's records, jobs and reservations. What is not understood never makes a job look
 * absent or ended. */
#include "adapters/pbs_output.h"

#define ID_PATTERN "\\d+(?:\\[\\d*\\])?(?:\\.[\\w.:@-]+)?"
#define REPEATED "(repeated)"

/* Records */

/* PBS guesses types from the text, so a job named 12345 has a number for a name. */
static char *plain(const json_t *value)
{
    GString *text = g_string_new(json_string_value(value));
    const json_t *item;
    size_t i;

    if (json_is_integer(value))
        g_string_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    json_array_foreach (value, i, item)
        if (json_is_string(item))
            g_string_append_printf(text, "%s%s", i ? "," : "", json_string_value(item));
    return g_string_free(text, FALSE);
}

static void set(json_t *record, const char *group, const char *name, const json_t *value)
{
    g_autofree char *key = group ? g_strconcat(group, ".", name, NULL) : g_strdup(name);
    g_autofree char *text = plain(value);

    json_object_set_new(record, key, json_string(text));
}

static json_t *flatten(json_t *attributes)
{
    json_t *record = json_object();
    const char *key, *name;
    json_t *value, *inner;

    json_object_foreach (attributes, key, value) {
        if (!json_is_object(value))
            set(record, NULL, key, value);
        json_object_foreach (value, name, inner)
            set(record, key, name, inner);
    }
    return record;
}

static json_t *read_json(const char *text, const char *section, GError **error)
{
    json_error_t fault;
    g_autoptr(json_t) document = json_loads(text, 0, &fault);
    const char *name;
    json_t *attributes;

    if (!json_object_get(document, "pbs_version")) {
        const char *line = document ? NULL : memrchr(text, '\n', MAX(fault.position - 1, 0));
        batch_misread(line ? line + 1 + strspn(line + 1, " \t") : text, error);
        return NULL;
    }
    json_t *records = json_object();
    json_object_foreach (json_object_get(document, section), name, attributes)
        json_object_set_new(records, name, flatten(attributes));
    return records;
}

/* Takes `record`. */
static void add_record(json_t *records, const char *id, json_t *record)
{
    json_t *first = json_object_get(records, id);

    if (first)
        json_object_set_new(first, REPEATED, json_true());
    else
        json_object_set(records, id, record);
    json_decref(record);
}

void pbs_add_records(json_t *records, json_t *more)
{
    const char *id;
    json_t *record;

    json_object_foreach (more, id, record)
        add_record(records, id, json_incref(record));
}

bool pbs_is_repeated(const json_t *record)
{
    return json_object_get(record, REPEATED) != NULL;
}

/* A value may hold line ends, so within a record any other line belongs to the value before it, and
 * the first value of a key stands. */
static json_t *read_text(const char *text, GError **error)
{
    g_autoptr(GString) unwrapped = g_string_new(NULL);
    g_autoptr(json_t) records = json_object();
    json_t *record = NULL;

    for (const char *wrap; (wrap = strstr(text, "\n\t")); text = wrap + 2)
        g_string_append_len(unwrapped, text, wrap - text);
    g_string_append(unwrapped, text);
    for (char *rest = unwrapped->str, *line; (line = strsep(&rest, "\n"));) {
        char *equals = strstr(line, " = ");
        if (g_str_has_prefix(line, "Job Id: ") || g_str_has_prefix(line, "Resv ID: ")) {
            const char *id = g_strstrip(strchr(line, ':') + 1);
            add_record(records, id, json_object());
            record = json_object_get(records, id);
        } else if (!record && *line) {
            batch_misread(line, error);
            return NULL;
        } else if (equals) {
            *equals = '\0';
            const char *key = line + strspn(line, " ");
            if (!json_object_get(record, key))
                json_object_set_new(record, key, json_string(equals + strlen(" = ")));
        }
    }
    return g_steal_pointer(&records);
}

json_t *pbs_read_records(const char *text, const char *section, GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);

    return *valid == '{' ? read_json(valid, section, error) : read_text(valid, error);
}

/* Values */

const char *pbs_text(const json_t *record, const char *key)
{
    const char *text = json_get_text(record, key);

    return text ? text : "";
}

/* Such as 204800kb or 16gb. Without a unit it is bytes, and a word has eight. */
static int64_t size_mib(const char *text)
{
    static const char units[] = "kmgtp";
    char *end;
    double size = g_ascii_strtod(text, &end) / (1 << 20);
    const char *unit = *end ? strchr(units, g_ascii_tolower(*end)) : NULL;

    size *= (double)(INT64_C(1) << (unit ? 10 * (unit - units + 1) : 0));
    size *= strpbrk(end, "wW") ? 8 : 1;
    return size > 0 && size < (double)COUNTER_MAX ? (int64_t)size : 0;
}

static void add_resource(struct resources *sum, const char *name, const char *text)
{
    int64_t count;

    if (g_str_equal(name, "mem"))
        sum->memory_mib += size_mib(text);
    else if (g_str_equal(name, "ncpus") && batch_number(text, &count))
        sum->cpus += count;
    else if (g_str_equal(name, "ngpus") && batch_number(text, &count))
        sum->gpus += count;
}

struct resources pbs_resources(const json_t *record, const char *prefix)
{
    struct resources sum = {0};

    for (const char *const *name = WORDS("ncpus", "mem", "ngpus"); *name; name++) {
        g_autofree char *key = g_strconcat(prefix, ".", *name, NULL);
        add_resource(&sum, *name, pbs_text(record, key));
    }
    return sum;
}

int64_t pbs_time(const char *text)
{
    g_autofree char *rest = batch_find("^\\w{3} (\\w{3} +\\d+ [\\d:]+ \\d{4})$", text);

    return rest ? batch_month_time(rest, 0) : 0;
}

bool pbs_is_owner(const char *owners, const char *address)
{
    g_autofree char *user = g_strndup(address, strcspn(address, "@"));

    return batch_listed(owners, user);
}

char *pbs_host(const char *vnode)
{
    return g_strndup(vnode, strcspn(vnode, "[:"));
}

GArray *pbs_read_chunks(const char *text)
{
    GArray *hosts = booked_node_array_new();
    g_auto(GStrv) chunks = g_strsplit_set(text, "()+", -1);

    for (char **chunk = chunks; *chunk; chunk++) {
        if (!**chunk)
            continue;
        g_autofree char *name = pbs_host(*chunk);
        g_auto(GStrv) words = g_strsplit_set(*chunk, ":=", -1);
        struct resources *amount = batch_share_of(hosts, name);
        for (char **word = words + 1; word[0] && word[1]; word += 2)
            add_resource(amount, word[0], word[1]);
    }
    return hosts;
}

/* Jobs */

bool pbs_read_ids(const char *text, GPtrArray *ids, GError **error)
{
    g_autoptr(GRegex) id = g_regex_new("^" ID_PATTERN "$", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++) {
        if (g_regex_match(id, *line, 0, NULL))
            g_ptr_array_add(ids, g_strdup(*line));
        else if (**line)
            return batch_misread(*line, error);
    }
    return true;
}

static enum local_state job_state(const json_t *record)
{
    const char *state = pbs_text(record, "job_state");

    if (g_str_equal(state, "R"))
        return LOCAL_RUNNING;
    if (ONE_OF(state, "S", "U"))
        return LOCAL_SUSPENDED;
    if (ONE_OF(state, "F", "X"))
        return LOCAL_ENDED;
    if (g_str_equal(state, "H"))
        return LOCAL_HELD;
    if (!ONE_OF(state, "Q", "W"))
        return LOCAL_PRESENT;
    return g_str_has_prefix(pbs_text(record, "comment"), "Can Never Run") ? LOCAL_STUCK
                                                                          : LOCAL_WAITING;
}

/* A job is not told how often it has been rerun, so `run` stays 0. A rerun exits at once. */
static struct local_job read_job(const char *id, const json_t *record)
{
    const char *state = pbs_text(record, "job_state");
    const char *comment = pbs_text(record, "comment");
    const char *status = pbs_text(record, "Exit_status");
    const char *owner = pbs_text(record, "Job_Owner");
    struct local_job job = {.id = g_strdup(id), .state = job_state(record)};

    job.owner = g_strndup(owner, strcspn(owner, "@"));
    job.detail = *comment ? g_strdup_printf("%s (%s)", state, comment) : g_strdup(state);
    if (job.state != LOCAL_ENDED)
        return job;
    job.limit = ONE_OF(status, "-28", "-29")   ? LIMIT_TIME
                : ONE_OF(status, "-26", "-27") ? LIMIT_MEMORY
                                               : LIMIT_NONE;
    job.cancelled = strstr(comment, "terminated by ") != NULL;
    return job;
}

bool pbs_read_jobs(json_t *records, const char *owners, GArray *jobs, GError **error)
{
    const char *id;
    const json_t *record;

    json_object_foreach (records, id, record) {
        const char *token = batch_name_token(pbs_text(record, "Job_Name"));
        if (!g_ascii_isdigit(*id) || !*pbs_text(record, "Job_Name") ||
            !*pbs_text(record, "Job_Owner") || !*pbs_text(record, "job_state")) {
            g_autofree char *line = g_strconcat("Job Id: ", id, NULL);
            return batch_misread(line, error);
        }
        if (!token || !pbs_is_owner(owners, pbs_text(record, "Job_Owner")))
            continue;
        struct local_job job = read_job(id, record);
        g_strlcpy(job.token, token, sizeof job.token);
        g_array_append_val(jobs, job);
    }
    return true;
}

void pbs_count_queue(json_t *records, const json_t *tokens, struct local_queue *queue)
{
    const char *id;
    const json_t *record;

    json_object_foreach (records, id, record) {
        const char *elements = json_get_text(record, "array_state_count");
        int64_t cpus = MIN(pbs_resources(record, "Resource_List").cpus, REQUEST_MAX_CPUS);
        if (elements) {
            int64_t waiting = batch_find_number("Queued:(\\d{1,9})", elements);
            int64_t running = batch_find_number("Running:(\\d{1,9})", elements);
            queue->waiting_jobs += waiting;
            queue->waiting_cpus += waiting * cpus;
            queue->running_jobs += running;
            queue->running_cpus += running * cpus;
        } else if (!json_object_get(tokens, id)) {
            batch_count_job(queue, job_state(record), cpus);
        }
    }
}

/* Reservations */

bool pbs_read_reservation(const char *id, const json_t *record, struct site_reservation *window,
                          GError **error)
{
    g_autoptr(GArray) hosts = pbs_read_chunks(pbs_text(record, "resv_nodes"));
    const char *name = pbs_text(record, "Reserve_Name");
    int64_t start = pbs_time(pbs_text(record, "reserve_start"));
    int64_t end = pbs_time(pbs_text(record, "reserve_end"));

    if (!start || !end)
        return batch_misread(pbs_text(record, start ? "reserve_end" : "reserve_start"), error);
    *window = batch_window(ONE_OF(name, "", "NULL") ? id : name, start, end, hosts);
    return true;
}

/* The first entry that matches decides. */
bool pbs_lets_reserve(const json_t *server, const char *user)
{
    g_auto(GStrv) entries = g_strsplit(pbs_text(server, "acl_resv_users"), ",", -1);

    if (g_str_equal(pbs_text(server, "resv_enable"), "False"))
        return false;
    for (char **entry = entries; *entry; entry++)
        if (pbs_is_owner(user, *entry + strspn(*entry, "+-")) ||
            pbs_is_owner("*", *entry + strspn(*entry, "+-")))
            return **entry != '-' || !g_str_equal(pbs_text(server, "acl_resv_user_enable"), "True");
    return !g_str_equal(pbs_text(server, "acl_resv_user_enable"), "True");
}

const struct submit_replies pbs_submit_replies = {
    .id = "^(" ID_PATTERN ")$",
    .refusals = WORDS("violates queue and/or server resource limits", "Unknown resource",
                      "Illegal attribute or resource value", "rejected by all possible"),
    .deferrals = WORDS("would exceed", "Maximum number of jobs"),
};

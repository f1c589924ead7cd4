/* Checking, describing and converting requests. */
#include "common/request.h"

#include "common/application.h"
#include "common/manifest.h"
#include "common/remote.h"
#include "common/storage.h"
#include "common/text.h"
#include "common/units.h"

static const char *const memory_scope_names[] = {"node", "cpu", "gpu", NULL};
static const char *const gpu_scope_names[] = {"node", "task", "job", NULL};

void request_copy(struct request *to, const struct request *from)
{
    *to = *from;
    to->in_place = g_strdup(from->in_place);
    to->sites = g_strdupv(from->sites);
    to->exclude_sites = g_strdupv(from->exclude_sites);
    to->features = g_strdupv(from->features);
    to->counters = from->counters ? g_array_ref(from->counters) : NULL;
    to->licences = from->licences ? g_array_ref(from->licences) : NULL;
    to->datasets = g_strdupv(from->datasets);
    to->application = g_strdup(from->application);
    to->storage = g_strdupv(from->storage);
    to->origins = g_strdupv(from->origins);
}

void request_clear(struct request *request)
{
    g_free(request->in_place);
    g_strfreev(request->sites);
    g_strfreev(request->exclude_sites);
    g_strfreev(request->features);
    g_clear_pointer(&request->counters, g_array_unref);
    g_clear_pointer(&request->licences, g_array_unref);
    g_strfreev(request->datasets);
    g_free(request->application);
    g_strfreev(request->storage);
    g_strfreev(request->origins);
    *request = REQUEST_INIT;
}

size_t needs_count(const GArray *needs)
{
    return needs ? needs->len : 0;
}

const struct counter_need *needs_at(const GArray *needs, size_t index)
{
    return &g_array_index(needs, struct counter_need, index);
}

static int64_t needs_find(const GArray *needs, const char *name)
{
    for (size_t i = 0; i < needs_count(needs); i++)
        if (g_ascii_strcasecmp(needs_at(needs, i)->name, name) == 0)
            return needs_at(needs, i)->amount;
    return 0;
}

/* Makes a new array, since copies of the request share the old one. */
static void needs_set(GArray **needs, const char *name, int64_t amount)
{
    GArray *changed = g_array_new(FALSE, FALSE, sizeof(struct counter_need));
    struct counter_need need = {.amount = amount};

    g_strlcpy(need.name, name, sizeof need.name);
    for (size_t i = 0; i < needs_count(*needs); i++)
        if (g_ascii_strcasecmp(needs_at(*needs, i)->name, name) != 0)
            g_array_append_vals(changed, needs_at(*needs, i), 1);
    g_clear_pointer(needs, g_array_unref);
    *needs = g_array_append_val(changed, need);
}

static bool needs_equal(const GArray *a, const GArray *b)
{
    for (size_t i = 0; i < needs_count(a); i++)
        if (needs_find(b, needs_at(a, i)->name) != needs_at(a, i)->amount)
            return false;
    return needs_count(a) == needs_count(b);
}

int64_t request_counter(const struct request *request, const char *name)
{
    return needs_find(request->counters, name);
}

void request_set_counter(struct request *request, const char *name, int64_t amount)
{
    needs_set(&request->counters, name, amount);
}

int64_t request_licence(const struct request *request, const char *name)
{
    return needs_find(request->licences, name);
}

void request_set_licence(struct request *request, const char *name, int64_t count)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);

    needs_set(&request->licences, lower, count);
}

bool request_add_licences(struct request *request, const char *text, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", REQUEST_MAX_NEEDS + 1);

    if (g_strv_length(items) > REQUEST_MAX_NEEDS)
        return fail(error, ERR_TOO_LARGE, _("a job can ask for at most %d kinds of licence"),
                    REQUEST_MAX_NEEDS);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) halves = g_strsplit_set(g_strstrip(*item), ":*=", 2);
        int64_t count = 1;

        if (!text_check_name(halves[0] ? halves[0] : "", error) ||
            (halves[1] && !parse_integer(halves[1], 1, LICENCE_MAX_COUNT, &count, error)))
            return false;
        request_set_licence(request, halves[0], request_licence(request, halves[0]) + count);
    }
    return true;
}

bool parse_counter_amount(const char *text, int64_t *amount, GError **error)
{
    return text[strspn(text, "0123456789")] ? parse_size(text, amount, error)
                                            : parse_integer(text, 0, COUNTER_MAX, amount, error);
}

bool feature_check(const char *feature, GError **error)
{
    g_autofree char *name = g_strndup(feature, strcspn(feature, "="));

    for (const char *c = feature; *c; c++)
        if (!g_ascii_isgraph(*c) || *c == ',' || c - feature >= FEATURE_MAX_BYTES)
            return fail(error, ERR_INVALID_INPUT,
                        _("\"%.100s\" is not a feature, such as avx512 or cpu=epyc"), feature);
    return text_check_name(name, error);
}

guint request_hash(const struct request *request)
{
    return (guint)(((request_cpus(request) * 31 + request->gpus) * 1009 + request->memory_mib) *
                       10007 +
                   request->time_s + request->inputs_key);
}

static bool same_names(char *const *a, char *const *b)
{
    static char *const none[] = {NULL};

    return g_strv_equal((const char *const *)(a ? a : none), (const char *const *)(b ? b : none));
}

bool request_equal(const struct request *a, const struct request *b)
{
    return a->nodes == b->nodes && a->tasks == b->tasks && a->tasks_per_node == b->tasks_per_node &&
           a->cpus_per_task == b->cpus_per_task && a->memory_mib == b->memory_mib &&
           a->memory_per == b->memory_per && a->gpus == b->gpus && a->gpus_per == b->gpus_per &&
           a->time_s == b->time_s && a->inputs_key == b->inputs_key &&
           a->exclusive == b->exclusive && g_strcmp0(a->in_place, b->in_place) == 0 &&
           same_names(a->sites, b->sites) && same_names(a->exclude_sites, b->exclude_sites) &&
           a->reservation == b->reservation && same_names(a->features, b->features) &&
           needs_equal(a->counters, b->counters) && needs_equal(a->licences, b->licences) &&
           same_names(a->datasets, b->datasets) && same_names(a->storage, b->storage) &&
           g_strcmp0(a->application, b->application) == 0 && same_names(a->origins, b->origins);
}

int64_t request_cpus(const struct request *request)
{
    return (int64_t)request->tasks * request->cpus_per_task;
}

static int64_t least_nodes(const struct request *r)
{
    return r->nodes                ? r->nodes
           : r->tasks_per_node > 0 ? ((int64_t)r->tasks + r->tasks_per_node - 1) / r->tasks_per_node
                                   : 1;
}

int64_t request_gpus(const struct request *request)
{
    if (request->gpus_per == GPUS_PER_JOB)
        return request->gpus;
    return (int64_t)request->gpus *
           (request->gpus_per == GPUS_PER_TASK ? request->tasks : least_nodes(request));
}

int64_t request_memory_mib(const struct request *request)
{
    if (request->memory_per == MEMORY_PER_NODE)
        return request->memory_mib * least_nodes(request);
    return request->memory_mib *
           (request->memory_per == MEMORY_PER_CPU ? request_cpus(request) : request_gpus(request));
}

static bool check_range(const char *what, int64_t value, int64_t min, int64_t max, GError **error)
{
    return (value >= min && value <= max) ||
           fail(error, ERR_INVALID_INPUT, _("%s must be from %ld to %ld, not %ld"), what, (long)min,
                (long)max, (long)value);
}

static bool check_ranges(const struct request *r, GError **error)
{
    return check_range(_("the number of nodes"), r->nodes, 0, REQUEST_MAX_NODES, error) &&
           check_range(_("the number of tasks"), r->tasks, 1, REQUEST_MAX_CPUS, error) &&
           check_range(_("tasks per node"), r->tasks_per_node, 0, REQUEST_MAX_CPUS, error) &&
           check_range(_("CPUs per task"), r->cpus_per_task, 1, REQUEST_MAX_CPUS, error) &&
           check_range(_("the job's CPUs"), request_cpus(r), 1, REQUEST_MAX_CPUS, error) &&
           check_range(_("the number of GPUs"), r->gpus, 0, REQUEST_MAX_GPUS, error) &&
           check_range(_("the job's GPUs"), request_gpus(r), 0, REQUEST_MAX_GPUS, error) &&
           check_range(_("the memory in MiB"), r->memory_mib, 0, SIZE_MAX_MIB, error) &&
           check_range(_("the time in seconds"), r->time_s, 0, DURATION_MAX_S, error);
}

static bool check_sites(char *const *sites, GError **error)
{
    if (sites && g_strv_length((char **)sites) > REQUEST_MAX_SITES)
        return fail(error, ERR_TOO_LARGE, _("a job can name at most %d sites"), REQUEST_MAX_SITES);
    for (; sites && *sites; sites++)
        if (!text_check_name(*sites, error))
            return false;
    return true;
}

static bool check_folder(const char *folder, GError **error)
{
    if (folder[0] != '/')
        return fail(error, ERR_INVALID_INPUT,
                    _("the folder to run in, \"%.200s\", is not absolute"), folder);
    return folder[1] == '\0' || manifest_check_path(folder + 1, error);
}

/* A path that climbed out of its storage would name a folder that the site does not share. */
static bool check_storage(const struct request *r, GError **error)
{
    if (!names_empty(r->storage) && !r->in_place)
        return fail(error, ERR_INVALID_INPUT,
                    _("the job names a storage, but no folder to run in"));
    for (char **place = r->storage; place && *place; place++) {
        g_auto(GStrv) halves = g_strsplit(*place, "=", 2);

        if (!text_check_name(halves[0], error) ||
            (*halves[1] && !manifest_check_path(halves[1], error)))
            return false;
    }
    return !r->in_place || check_folder(r->in_place, error);
}

static bool check_amounts(const GArray *needs, int64_t max, GError **error)
{
    for (size_t i = 0; i < needs_count(needs); i++)
        if (!check_range(needs_at(needs, i)->name, needs_at(needs, i)->amount, 1, max, error))
            return false;
    return true;
}

static bool check_needs(const struct request *r, GError **error)
{
    if (MAX(needs_count(r->counters), needs_count(r->licences)) > REQUEST_MAX_NEEDS ||
        (r->features && g_strv_length(r->features) > REQUEST_MAX_NEEDS) ||
        (r->datasets && g_strv_length(r->datasets) > REQUEST_MAX_NEEDS))
        return fail(error, ERR_TOO_LARGE,
                    _("a job can ask for at most %d each of features, counters, licences and "
                      "datasets"),
                    REQUEST_MAX_NEEDS);
    for (char **feature = r->features; feature && *feature; feature++)
        if (!feature_check(*feature, error))
            return false;
    for (char **dataset = r->datasets; dataset && *dataset; dataset++)
        if (!text_check_name(*dataset, error))
            return false;
    return (!r->application || application_check_label(r->application, error)) &&
           check_amounts(r->counters, COUNTER_MAX, error) &&
           check_amounts(r->licences, LICENCE_MAX_COUNT, error);
}

bool request_check(const struct request *r, GError **error)
{
    if (!check_ranges(r, error) || !check_needs(r, error))
        return false;
    if (r->tasks < r->nodes)
        return fail(error, ERR_INVALID_INPUT, _("%d nodes need at least as many tasks, not %d"),
                    r->nodes, r->tasks);
    if (r->nodes && r->tasks_per_node && r->tasks > (int64_t)r->nodes * r->tasks_per_node)
        return fail(error, ERR_INVALID_INPUT, _("%d tasks do not fit %d nodes with %d tasks each"),
                    r->tasks, r->nodes, r->tasks_per_node);
    if (r->gpus && r->gpus_per == GPUS_PER_JOB && r->gpus < r->nodes)
        return fail(error, ERR_INVALID_INPUT, _("%d nodes need at least as many GPUs, not %d"),
                    r->nodes, r->gpus);
    if (r->memory_mib && r->memory_per == MEMORY_PER_GPU && !r->gpus)
        return fail(error, ERR_INVALID_INPUT, _("the job asks for memory per GPU, but for no GPU"));
    return check_storage(r, error) && check_sites(r->sites, error) &&
           check_sites(r->exclude_sites, error);
}

char *request_describe(const struct request *r)
{
    static const char *const memory_formats[] = {
        N_(", %s of memory per node"), N_(", %s of memory per CPU"), N_(", %s of memory per GPU")};
    const char *const gpu_scopes[] = {_(" per node"), _(" per task"), ""};
    const long cpus = request_cpus(r);
    GString *text = g_string_new(NULL);

    g_string_printf(text, ngettext("%ld CPU", "%ld CPUs", cpus), cpus);
    if (r->nodes > 1)
        g_string_append_printf(text, _(" on %d nodes"), r->nodes);
    else if (!r->nodes && r->tasks > 1)
        g_string_append_printf(text, _(" in %d tasks"), r->tasks);
    if (r->memory_mib) {
        g_autofree char *memory = format_size(r->memory_mib);

        g_string_append_printf(text, _(memory_formats[r->memory_per]), memory);
    }
    if (r->gpus)
        g_string_append_printf(text, ngettext(", %d GPU%s", ", %d GPUs%s", r->gpus), r->gpus,
                               gpu_scopes[r->gpus_per]);
    if (r->exclusive)
        g_string_append(text, _(", whole nodes"));
    for (char **feature = r->features; feature && *feature; feature++)
        g_string_append_printf(text, ", %s", *feature);
    for (size_t i = 0; i < needs_count(r->counters); i++)
        g_string_append_printf(text, _(", %ld of %s"), (long)needs_at(r->counters, i)->amount,
                               needs_at(r->counters, i)->name);
    for (size_t i = 0; i < needs_count(r->licences); i++) {
        const struct counter_need *need = needs_at(r->licences, i);

        g_string_append_printf(text,
                               ngettext(", %ld %s licence", ", %ld %s licences", need->amount),
                               (long)need->amount, need->name);
    }
    for (char **dataset = r->datasets; dataset && *dataset; dataset++)
        g_string_append_printf(text, _(", dataset %s"), *dataset);
    if (r->time_s) {
        g_autofree char *time = format_duration(r->time_s);

        g_string_append_printf(text, ", %s", time);
    }
    return g_string_free(text, FALSE);
}

static json_t *needs_to_json(const GArray *needs)
{
    json_t *json = json_object();

    for (size_t i = 0; i < needs_count(needs); i++)
        json_object_set_new(json, needs_at(needs, i)->name,
                            json_integer(needs_at(needs, i)->amount));
    return json;
}

json_t *request_to_json(const struct request *r)
{
    return json_pack(
        "{s:o, s:i, s:o, s:i, s:I, s:o, s:s, s:i, s:s, s:o, s:b, s:o, s:o, s:o, s:o, s:o, s:o,"
        " s:o, s:o, s:o, s:o*, s:s*}",
        "nodes", json_from_count(r->nodes), "tasks", r->tasks, "tasks_per_node",
        json_from_count(r->tasks_per_node), "cpus_per_task", r->cpus_per_task, "cpus",
        (json_int_t)request_cpus(r), "memory_mib", json_from_count(r->memory_mib), "memory_per",
        memory_scope_names[r->memory_per], "gpus", r->gpus, "gpus_per",
        gpu_scope_names[r->gpus_per], "time_s", json_from_count(r->time_s), "exclusive",
        r->exclusive, "in_place", json_from_text(r->in_place), "sites", json_from_strings(r->sites),
        "exclude_sites", json_from_strings(r->exclude_sites), "reservation",
        json_from_id(r->reservation), "features", json_from_strings(r->features), "counters",
        needs_to_json(r->counters), "licences", needs_to_json(r->licences), "datasets",
        json_from_strings(r->datasets), "storage", storage_to_json(r->storage), "origins",
        names_empty(r->origins) ? NULL : json_from_strings(r->origins), "application",
        r->application);
}

static void read_needs(struct reader *in, const char *field, struct request *request,
                       void (*set)(struct request *, const char *, int64_t))
{
    json_t *needs = reader_object(in, field), *amount;
    const char *name;

    json_object_foreach (needs, name, amount)
        if (json_is_integer(amount) && text_check_name(name, NULL) &&
            json_object_size(needs) <= REQUEST_MAX_NEEDS)
            set(request, name, json_integer_value(amount));
        else
            reader_reject(in, field, _("must have at most %d names, each with a whole number"),
                          REQUEST_MAX_NEEDS);
}

bool request_from_json(const json_t *json, enum unknown_fields unknown, struct request *r,
                       GError **error)
{
    *r = REQUEST_INIT;
    if (!json)
        return true;
    struct reader in = reader_begin(json, error);

    r->nodes = (int)reader_int(&in, "nodes", 1, REQUEST_MAX_NODES, 0);
    r->tasks_per_node = (int)reader_int(&in, "tasks_per_node", 1, REQUEST_MAX_CPUS, 0);
    const int64_t implied = (int64_t)MAX(r->nodes, 1) * MAX(r->tasks_per_node, 1);

    r->tasks = (int)reader_int(&in, "tasks", 1, REQUEST_MAX_CPUS, MIN(implied, INT_MAX));
    r->cpus_per_task = (int)reader_int(&in, "cpus_per_task", 1, REQUEST_MAX_CPUS, 1);
    if (reader_int(&in, "cpus", 1, INT64_MAX, request_cpus(r)) != request_cpus(r))
        reader_reject(&in, "cpus", _("is \"tasks\" times \"cpus_per_task\": set those instead"));
    r->memory_mib = reader_int(&in, "memory_mib", 1, SIZE_MAX_MIB, 0);
    r->memory_per = reader_enum(&in, "memory_per", memory_scope_names, MEMORY_PER_NODE);
    r->gpus = (int)reader_int(&in, "gpus", 0, REQUEST_MAX_GPUS, 0);
    r->gpus_per = reader_enum(&in, "gpus_per", gpu_scope_names, GPUS_PER_NODE);
    r->time_s = reader_int(&in, "time_s", 1, DURATION_MAX_S, 0);
    r->exclusive = reader_bool(&in, "exclusive", false);
    r->in_place = g_strdup(reader_text(&in, "in_place", MANIFEST_MAX_PATH));
    r->sites = reader_strings(&in, "sites", REQUEST_MAX_SITES, NAME_MAX_LENGTH);
    r->exclude_sites = reader_strings(&in, "exclude_sites", REQUEST_MAX_SITES, NAME_MAX_LENGTH);
    r->reservation = reader_id(&in, "reservation");
    r->features = reader_strings(&in, "features", REQUEST_MAX_NEEDS, FEATURE_MAX_BYTES);
    read_needs(&in, "counters", r, request_set_counter);
    read_needs(&in, "licences", r, request_set_licence);
    r->datasets = reader_strings(&in, "datasets", REQUEST_MAX_NEEDS, NAME_MAX_LENGTH);
    r->application = g_strdup(reader_text(&in, "application", APPLICATION_MAX_LABEL));
    r->storage = storage_from_json(&in, "storage");
    r->origins = reader_strings(&in, "origins", (size_t)2 * REMOTES_MAX, URL_MAX_BYTES);
    return reader_end(&in, unknown) && request_check(r, error);
}

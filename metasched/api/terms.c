/* A limit on what runs at once also bounds one job, which could otherwise wait for ever. */
#include "metasched/api/terms.h"

#include "info-service/enclave.h"
#include "info-service/prospects.h"
#include "metasched/api/licence_terms.h"
#include "metasched/store/reservations.h"
#include "metasched/store/transitions.h"

/* The longest limit that fits the reservation's window, or what is left of its last one. */
static int64_t longest_within(const GPtrArray *enclaves)
{
    int64_t longest_ms = 0;

    for (size_t i = 0; i < enclaves->len; i++) {
        const struct part *part = ((struct site *)enclaves->pdata[i])->part;
        const int64_t start =
            part->repeats ? part->start : MAX(part->start, time_now() - LATE_START_MS);

        longest_ms = MAX(longest_ms, part->ordered.until - start);
    }
    return longest_ms / 1000;
}

static int64_t default_time(const struct terms *terms, const struct tunables *settings)
{
    const int64_t own = json_get_int(terms->rules, "default_time_s"),
                  most = json_get_int(terms->rules, "max_time_s");

    return own ? own : MIN(settings->default_time_s, most ? most : INT64_MAX);
}

static int default_cpus(const struct terms *terms)
{
    return (int)MAX(json_get_int(terms->rules, "default_cpus"), 1);
}

/* A job as long as a whole window starts whenever that is open, and does not wait for the next. */
static void limit_to_window(const GPtrArray *sites, struct request *request)
{
    g_autoptr(GPtrArray) enclaves = places_for(sites, request);
    struct request whole = *request;

    whole.time_s = longest_within(enclaves);
    if (whole.time_s > 0 &&
        (whole.time_s < request->time_s ||
         (((struct site *)enclaves->pdata[0])->part->repeats && prospects_exist(enclaves, &whole))))
        request->time_s = whole.time_s;
}

void terms_fill_defaults(const struct terms *terms, const struct tunables *settings,
                         const GPtrArray *sites, const json_t *given, struct request *request)
{
    const int64_t memory = json_get_int(terms->rules, "default_memory_mib_per_cpu");
    const bool timed = request->time_s != 0;

    request->user = terms->user;
    request->account = terms->account;
    request->queue = terms->queue;
    if (!timed)
        request->time_s = default_time(terms, settings);
    if (request->tasks == 1 && !json_get_int(given, "cpus_per_task") &&
        !json_get_int(given, "cpus"))
        request->cpus_per_task = default_cpus(terms);
    if (!request->memory_mib && memory) {
        request->memory_mib = memory;
        request->memory_per = MEMORY_PER_CPU;
    }
    if (!timed && request->reservation)
        limit_to_window(sites, request);
}

json_t *terms_describe_defaults(const struct terms *terms, const struct tunables *settings)
{
    return json_pack("{s:s, s:i, s:I, s:O}", "queue", terms->queue, "cpus", default_cpus(terms),
                     "time_s", (json_int_t)default_time(terms, settings), "memory_mib_per_cpu",
                     json_object_get(terms->rules, "default_memory_mib_per_cpu"));
}

static char *format_count(int64_t count)
{
    return g_strdup_printf("%ld", (long)count);
}

static bool check_maximums(const struct terms *terms, const struct request *request, GError **error)
{
    const struct {
        const char *rule;
        int64_t need;
        const char *what;
        char *(*format)(int64_t);
    } limits[] = {
        {"max_time_s", request->time_s, _("time"), format_duration},
        {"max_memory_mib", request_memory_mib(request), _("memory"), format_size},
        {"max_cpus", request_cpus(request), _("CPUs"), format_count},
        {"max_gpus", request_gpus(request), _("GPUs"), format_count},
        {"user_max_cpus", request_cpus(request), _("CPUs for each user"), format_count},
        {"user_max_gpus", request_gpus(request), _("GPUs for each user"), format_count},
        {"account_max_cpus", request_cpus(request), _("CPUs for each account"), format_count},
        {"account_max_gpus", request_gpus(request), _("GPUs for each account"), format_count},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        const int64_t most = json_get_int(terms->rules, limits[i].rule);

        if (!most || limits[i].need <= most)
            continue;
        g_autofree char *needed = limits[i].format(limits[i].need);
        g_autofree char *allowed = limits[i].format(most);

        error_set(error, ERR_UNPLACEABLE, _("the job is too large for the queue \"%s\""),
                  terms->queue);
        error_detail(error, _("Its limit on %s is %s, and the job asks for %s."), limits[i].what,
                     allowed, needed);
        error_hint(error, _("Ask for less, or use another queue. \"grid queues\" lists them."));
        return false;
    }
    return true;
}

/* The reservation takes the place of the queue's maximums and sites. */
static bool check_within(const GPtrArray *sites, const struct request *request, GError **error)
{
    g_autoptr(GPtrArray) enclaves = places_for(sites, request);
    g_autoptr(GString) detail = g_string_new(NULL);
    g_autofree char *asked = format_duration(request->time_s);
    g_autofree char *longest = format_duration(longest_within(enclaves));

    /* It has lost its room, and may yet get other. */
    if (enclaves->len == 0)
        return true;
    if (request->time_s > longest_within(enclaves)) {
        error_set(error, ERR_UNPLACEABLE, _("the job does not fit the window of reservation %ld"),
                  (long)request->reservation);
        error_detail(error, _("Its time limit is %s, and the window leaves %s."), asked, longest);
        error_hint(error, _("Lower --time, or extend the reservation."));
        return false;
    }
    for (size_t i = 0; i < enclaves->len; i++) {
        g_autofree char *reason = NULL;

        if (site_verdict(enclaves->pdata[i], request, &reason) != VERDICT_NEVER)
            return true;
        g_string_append_printf(detail, "%s%s", i ? "; " : "", reason);
    }
    error_set(error, ERR_UNPLACEABLE, _("the job does not fit the room of reservation %ld"),
              (long)request->reservation);
    error_detail(error, _("In the reservation, %s."), detail->str);
    error_hint(error, _("\"grid reservations %ld\" shows what it has."),
               (long)request->reservation);
    return false;
}

json_t *terms_check(struct store *store, const struct terms *terms, const GPtrArray *sites,
                    const struct request *request, GError **error)
{
    const json_t *licences = json_object_get(terms->rules, "licences");
    g_autoptr(GPtrArray) places = places_for(sites, request);

    if (!licence_terms_check(licences, places, request, error))
        return NULL;
    if (request->reservation)
        return reservation_check_use(store, terms->user_id, request->reservation, error) &&
                       check_within(sites, request, error)
                   ? json_null()
                   : NULL;
    const json_t *barred = json_object_get(terms->rules, "barred");
    auto_request narrowed;

    request_copy(&narrowed, request);
    if (!check_maximums(terms, request, error) || !prospects_check(sites, request, error))
        return NULL;
    request_exclude(&narrowed, barred);
    licence_terms_narrow(licences, sites, &narrowed);
    if (json_array_size(barred) > 0 && !prospects_exist(sites, &narrowed)) {
        error_set(error, ERR_UNPLACEABLE, _("cannot place the job on any site of the queue \"%s\""),
                  terms->queue);
        error_hint(error, _("Use another queue. \"grid queues\" shows their sites."));
        return NULL;
    }
    g_autofree char *obstacle = prospects_obstacle(sites, &narrowed);

    return json_from_text(obstacle);
}

bool terms_check_budget(const struct terms *terms, GError **error)
{
    const char *exhausted = json_get_text(terms->rules, "exhausted");

    if (!exhausted)
        return true;
    error_set(error, ERR_OVER_LIMIT, _("the budget of account \"%s\" is used up"), exhausted);
    if (!g_str_equal(exhausted, terms->account))
        error_detail(error, _("It also covers the account \"%s\"."), terms->account);
    error_hint(error, _("\"grid budgets\" shows when it renews. An operator can raise it, or "
                        "--account can name another."));
    return false;
}

/* A job counts from its end, for value.window. One that reaches its limit has timed out. */
#include "metasched/sim/valuation.h"

#include "common/csv.h"
#include "metasched/value/appraisal.h"
#include "metasched/value/criteria.h"
#include "metasched/value/scores.h"

enum { HOUR_S = 3600, DAY_S = 24 * HOUR_S };

struct ending {
    const struct trace_job *job;
    int64_t at;
};

struct history {
    int64_t cpu_s;
    int64_t jobs;
    double reliability; /* the sum over those */
};

struct valuation {
    const struct value_rules *rules;
    struct charter *charter;
    GArray *endings;
    guint forgotten;           /* of those */
    struct history *histories; /* as the charter's users */
    int64_t due;
};

static json_t *read_rules(const char *path, const json_t *criteria, const json_t *known,
                          GError **error)
{
    g_autofree char *csv = csv_read_file(path, error);
    json_t *read = !csv       ? NULL
                   : criteria ? scores_read(csv, criteria, known, error)
                              : criteria_read(csv, error);

    if (csv && !read)
        g_prefix_error(error, "%s: ", path);
    return read;
}

bool value_rules_load(struct value_rules *rules, const char *criteria_path, const char *scores_path,
                      const struct workload *workload, GError **error)
{
    if (!criteria_path)
        return !scores_path || fail(error, ERR_USAGE, _("--scores needs --criteria"));
    rules->criteria = read_rules(criteria_path, NULL, NULL, error);
    if (!rules->criteria || !scores_path)
        return rules->criteria != NULL;
    g_autoptr(json_t) known = json_pack("{s:[]}", "user");

    for (guint i = 0; i < workload->user_names->len; i++)
        json_array_append_new(json_object_get(known, "user"),
                              json_string(workload->user_names->pdata[i]));
    g_autoptr(json_t) sheet = read_rules(scores_path, rules->criteria, known, error);

    rules->scores = json_incref(json_object_get(sheet, "scores"));
    return sheet != NULL;
}

void value_rules_clear(struct value_rules *rules)
{
    json_decref(rules->criteria);
    json_decref(rules->scores);
}

struct valuation *valuation_new(const struct value_rules *rules, struct charter *charter)
{
    const struct valuation valuation = {rules, charter,
                                        g_array_new(FALSE, FALSE, sizeof(struct ending)),
                                        .histories = g_new0(struct history, charter->users->len)};

    return g_memdup2(&valuation, sizeof valuation);
}

void valuation_free(struct valuation *valuation)
{
    if (!valuation)
        return;
    g_array_unref(valuation->endings);
    g_free(valuation->histories);
    g_free(valuation);
}

static void count_job(struct valuation *valuation, const struct trace_job *job, int sign)
{
    struct history *history = &valuation->histories[job->user - 1];

    history->cpu_s += sign * job->cpus * job->run;
    history->jobs += sign;
    if (job->run < job->limit)
        history->reliability += sign * (double)job->run / (double)job->limit;
}

void valuation_note_end(struct valuation *valuation, const struct trace_job *job, int64_t now_s)
{
    if (!valuation->rules->criteria)
        return;
    g_array_append_vals(valuation->endings, &(struct ending){job, now_s}, 1);
    count_job(valuation, job, 1);
}

static json_t *measure_user(const struct valuation *valuation, guint index)
{
    const struct history *history = &valuation->histories[index];
    const char *name = g_array_index(valuation->charter->users, struct holder, index).name;
    json_t *measures = json_pack(
        "{s:f, s:o*}", CRITERION_USE, (double)history->cpu_s / HOUR_S, CRITERION_RELIABILITY,
        history->jobs ? json_real(MAX(history->reliability, 0) / (double)history->jobs) : NULL);

    json_object_update(measures, json_object_get(valuation->rules->scores, name));
    return json_pack("{s:o}", "measures", measures);
}

bool valuation_advance(struct valuation *valuation, int64_t now_s)
{
    if (!valuation->rules->criteria || now_s < valuation->due)
        return false;
    GArray *holders = valuation->charter->users;
    g_autoptr(json_t) users = json_array();

    valuation->due = (now_s / DAY_S + 1) * DAY_S;
    for (; valuation->forgotten < valuation->endings->len; valuation->forgotten++) {
        const struct ending *ending =
            &g_array_index(valuation->endings, struct ending, valuation->forgotten);

        if (ending->at > now_s - valuation->charter->tunables.value_window_s)
            break;
        count_job(valuation, ending->job, -1);
    }
    for (guint i = 0; i < holders->len; i++)
        json_array_append_new(users, measure_user(valuation, i));
    appraise(valuation->rules->criteria, users);
    for (guint i = 0; i < holders->len; i++)
        g_array_index(holders, struct holder, i).value =
            json_number_value(json_object_get(json_array_get(users, i), "value"));
    return true;
}

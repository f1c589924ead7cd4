/* Submitting: every job of a batch is checked before any is stored. */
#include "common/log.h"
#include "metasched/api/ask.h"
#include "metasched/api/handlers.h"
#include "metasched/api/notify_terms.h"
#include "metasched/api/terms.h"
#include "metasched/store/files.h"
#include "metasched/store/outlook.h"
#include "metasched/store/submit.h"

enum { FORECASTS_MAX = 20 };

struct batch {
    struct call *call;
    const json_t *given; /* the specs as they came */
    bool dry_run;
    GPtrArray *specs;
    GArray *jobs; /* of struct submission, one for each spec */
    const struct outlook *outlook;
    struct allowance allowance;
    GHashTable *terms;  /* by the queue and account that were asked for */
    json_t *notes;      /* by queue and shape, for those that can be placed: a string or null */
    json_t *last_note;  /* of the job before, if it can be placed */
    json_t *inputs;     /* the file sets that have been found to be the caller's */
    json_t *known_keys; /* read only when a job is refused or has parents */
    struct parentage *parentage; /* NULL if no job has a parent */
    json_t *defaults;            /* of the first job's queue */
    json_t *candidates; /* the first jobs of a dry run, as the scheduler is asked about them */
};

static void batch_clear(struct batch *batch)
{
    g_clear_pointer(&batch->specs, g_ptr_array_unref);
    g_array_unref(batch->jobs);
    g_hash_table_unref(batch->terms);
    json_decref(batch->notes);
    json_decref(batch->inputs);
    json_decref(batch->known_keys);
    parentage_free(batch->parentage);
    json_decref(batch->defaults);
    json_decref(batch->candidates);
}

static char *default_name(const char *command)
{
    g_autofree char *base = g_path_get_basename(command);
    const char *end;

    g_utf8_validate_len(base, MIN(strlen(base), SPEC_MAX_NAME_BYTES), &end);
    return g_strndup(base, (gsize)(end - base));
}

static void blame(size_t index, size_t count, GError **error)
{
    if (count > 1 && error_http_status(*error) < 500)
        error_set_index(error, (long)index);
}

static GPtrArray *read_specs(const json_t *list, GError **error)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func((GDestroyNotify)spec_free);
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < json_array_size(list); i++) {
        owned(spec) spec = spec_from_json(json_array_get(list, i), UNKNOWN_REFUSED, error);

        if (!spec ||
            (spec->key && !g_hash_table_add(keys, spec->key) &&
             !fail(error, ERR_INVALID_INPUT, _("the batch has the key \"%s\" twice"), spec->key))) {
            blame(i, json_array_size(list), error);
            return NULL;
        }
        if (!spec->name)
            spec->name = default_name(spec->command[0]);
        g_ptr_array_add(specs, g_steal_pointer(&spec));
    }
    return g_steal_pointer(&specs);
}

/* Borrowed from the batch, as is what the next two return. */
static const struct terms *terms_for(struct batch *batch, const struct spec *spec, GError **error)
{
    const struct call *call = batch->call;
    g_autofree char *key = g_strconcat(spec->queue ? spec->queue : "", "/", spec->account, NULL);
    struct terms *terms = g_hash_table_lookup(batch->terms, key);

    if (terms)
        return terms;
    terms = outlook_terms(call->store, call->caller.id, call->caller.is_operator, spec->queue,
                          spec->account, error);
    if (terms)
        g_hash_table_insert(batch->terms, g_steal_pointer(&key), terms);
    return terms;
}

static json_t *shape_of(const struct submission *job)
{
    return json_pack("{s:I, s:I, s:o}", "queue_id", (json_int_t)job->queue_id, "account_id",
                     (json_int_t)job->account_id, "request", request_to_json(&job->spec->request));
}

static json_t *check_shape(struct batch *batch, const struct submission *job,
                           const struct terms *terms, GError **error)
{
    if (batch->last_note && submissions_alike(job, job - 1))
        return batch->last_note;
    g_autoptr(json_t) shape = shape_of(job);
    g_autofree char *key = json_dumps(shape, JSON_COMPACT);

    if (!json_object_get(batch->notes, key))
        json_object_set_new(batch->notes, key,
                            terms_check(batch->call->store, terms, batch->outlook->sites,
                                        &job->spec->request, error));
    return json_object_get(batch->notes, key);
}

static void add_candidate(struct batch *batch, const struct submission *job)
{
    json_t *shape = shape_of(job);

    json_object_update_new(shape,
                           json_pack("{s:I, s:i}", "user_id", (json_int_t)batch->call->caller.id,
                                     "priority", job->spec->priority));
    json_array_append_new(batch->candidates, shape);
}

/* Fills in what the job left unsaid. Returns its note, or NULL if it is refused. */
static json_t *complete_job(struct batch *batch, size_t index, GError **error)
{
    const struct tunables *settings = &batch->outlook->settings;
    struct submission *job = &g_array_index(batch->jobs, struct submission, index);
    struct spec *spec = batch->specs->pdata[index];
    const struct terms *terms = terms_for(batch, spec, error);

    job->spec = spec;
    if (!terms || !terms_check_budget(terms, error))
        return NULL;
    job->queue_id = terms->queue_id;
    job->account_id = terms->account_id;
    terms_fill_defaults(terms, settings, batch->outlook->sites,
                        json_object_get(json_array_get(batch->given, index), "request"),
                        &spec->request);
    if (index == 0)
        json_object_update_new(batch->defaults, terms_describe_defaults(terms, settings));
    if (batch->dry_run && index < FORECASTS_MAX && json_array_size(batch->candidates) == index)
        add_candidate(batch, job);
    return check_shape(batch, job, terms, error);
}

static bool check_inputs(struct batch *batch, const struct spec *spec, GError **error)
{
    if (!spec->inputs || json_object_get(batch->inputs, spec->inputs))
        return true;
    return file_set_check_owner(batch->call->store, &batch->call->caller, spec->inputs, error) &&
           json_object_set_new(batch->inputs, spec->inputs, json_true()) == 0;
}

static bool load_known_keys(struct batch *batch, GError **error)
{
    if (!batch->known_keys)
        batch->known_keys =
            jobs_known_keys(batch->call->store, &batch->call->caller, batch->specs, error);
    return batch->known_keys != NULL;
}

static bool is_known(const struct batch *batch, const struct spec *spec)
{
    return spec->key && json_object_get(batch->known_keys, spec->key);
}

/* What a job adds to its user's storage. */
static size_t script_bytes(const json_t *given)
{
    const json_t *env = json_object_get(given, "env");

    return json_string_length(json_object_get(given, "script")) +
           json_string_length(json_object_get(given, "script_base64")) +
           (json_object_size(env) > 0 ? json_dumpb(env, NULL, 0, 0) : 0);
}

static bool check_new_jobs_fit(const struct batch *batch, GError **error)
{
    int64_t jobs = 0, bytes = 0;

    for (size_t i = 0; i < batch->specs->len; i++) {
        if (is_known(batch, batch->specs->pdata[i]))
            continue;
        jobs++;
        bytes += (int64_t)script_bytes(json_array_get(batch->given, i));
    }
    return jobs == 0 || (allowance_check_jobs(&batch->allowance, jobs, error) &&
                         allowance_check_bytes(&batch->allowance, bytes, error));
}

/* A repeat is not held against a limit. */
static bool check_allowance(struct batch *batch, GError **error)
{
    return check_new_jobs_fit(batch, NULL) ||
           (load_known_keys(batch, error) && check_new_jobs_fit(batch, error));
}

/* A repeat returns its job even if the sites, the queues or its inputs have gone since. */
static json_t *check_job(struct batch *batch, size_t index, GError **error)
{
    const struct spec *spec = batch->specs->pdata[index];
    g_autoptr(GError) refusal = NULL;
    json_t *note = complete_job(batch, index, &refusal);

    batch->last_note = note;
    if (note && check_inputs(batch, spec, &refusal))
        return note;
    if (!load_known_keys(batch, error))
        return NULL;
    if (is_known(batch, spec))
        return json_null();
    g_propagate_error(error, g_steal_pointer(&refusal));
    return NULL;
}

static bool find_parents(struct batch *batch, GError **error)
{
    const struct call *call = batch->call;
    bool any = false;

    for (size_t i = 0; i < batch->specs->len; i++)
        any |= spec_has_parents(batch->specs->pdata[i]);
    if (any && load_known_keys(batch, error))
        batch->parentage =
            parentage_find(call->store, &call->caller, batch->specs, batch->known_keys, error);
    return !any || batch->parentage;
}

/* Returns an entry of the reply for each job, without its id. */
static json_t *check_batch(struct batch *batch, GError **error)
{
    g_autoptr(json_t) entries = json_array();

    g_array_set_size(batch->jobs, batch->specs->len);
    for (size_t i = 0; i < batch->specs->len; i++) {
        const json_t *note = check_job(batch, i, error);

        if (!note) {
            blame(i, batch->specs->len, error);
            return NULL;
        }
        json_array_append_new(entries, json_pack("{s:s*}", "note", json_string_value(note)));
    }
    return find_parents(batch, error) ? g_steal_pointer(&entries) : NULL;
}

static enum asking forecast_batch(const struct batch *batch, json_t *entries, GError **error)
{
    g_autoptr(json_t) answer = NULL;
    const enum asking asking =
        ask(batch->call, json_pack("{s:O}", "dry_run", batch->candidates), &answer, error);
    const json_t *forecasts = json_object_get(answer, "forecasts");

    for (size_t i = 0; i < json_array_size(forecasts); i++)
        json_object_set(json_array_get(entries, i), "forecast", json_array_get(forecasts, i));
    return asking;
}

/* A set that has lain unused for retention.uploads can go between its check and the insert. */
static void blame_removed_inputs(const struct batch *batch, GError **error)
{
    const char *id;
    const json_t *value;

    json_object_foreach (batch->inputs, id, value) {
        GError *cause = NULL;

        if (error_code(*error) == ERR_INTERNAL &&
            !file_set_check_owner(batch->call->store, &batch->call->caller, id, &cause)) {
            g_clear_error(error);
            g_propagate_error(error, cause);
        }
    }
}

static bool store_batch(const struct batch *batch, json_t *entries, GError **error)
{
    const struct call *call = batch->call;
    g_autoptr(json_t) stored =
        jobs_submit(call->store, &batch->allowance, batch->jobs, batch->parentage, error);

    if (!stored)
        blame_removed_inputs(batch, error);
    for (size_t i = 0; i < json_array_size(stored); i++) {
        json_object_update(json_array_get(entries, i), json_array_get(stored, i));
        if (json_get_bool(json_array_get(entries, i), "repeated"))
            json_object_del(json_array_get(entries, i), "note");
    }
    if (json_array_size(stored) > 0)
        log_info(json_get_text(json_array_get(stored, 0), "id"), NULL,
                 "%s submitted a batch of %zu", call->caller.name, json_array_size(stored));
    return stored != NULL;
}

static enum outlook_need need_of(const GPtrArray *specs)
{
    for (size_t i = 0; i < specs->len; i++)
        if (((const struct spec *)specs->pdata[i])->request.reservation)
            return OUTLOOK_ENCLAVES;
    return OUTLOOK_PLAIN;
}

bool submit_jobs(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    __attribute__((cleanup(batch_clear))) struct batch batch = {
        .call = call,
        .terms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)terms_free),
        .jobs = g_array_new(FALSE, TRUE, sizeof(struct submission)),
        .notes = json_object(),
        .inputs = json_object(),
        .defaults = json_object(),
        .candidates = json_array()};

    reader_require(&in, "jobs");
    batch.given = reader_array(&in, "jobs", BATCH_MAX_JOBS);
    batch.dry_run = reader_bool(&in, "dry_run", false);
    batch.specs = reader_end(&in, UNKNOWN_REFUSED) ? read_specs(batch.given, error) : NULL;
    if (batch.specs)
        batch.outlook = outlook_get_for(call->store, need_of(batch.specs), &call->caller,
                                        &batch.allowance, error);
    g_autoptr(json_t) entries =
        batch.outlook && check_allowance(&batch, error) ? check_batch(&batch, error) : NULL;
    g_autoptr(json_t) notes =
        entries ? notify_terms_apply(call, &batch.outlook->settings.notify, batch.specs, error)
                : NULL;

    if (!notes || (!batch.dry_run && !store_batch(&batch, entries, error)))
        return false;
    const enum asking asking =
        batch.dry_run ? forecast_batch(&batch, entries, error) : ASK_ANSWERED;

    if (asking != ASK_ANSWERED)
        return asking == ASK_PARKED;
    return reply(call, json_pack("{s:O, s:O, s:O, s:I}", "jobs", entries, "notes", notes,
                                 "defaults", batch.defaults, "results_kept_s",
                                 (json_int_t)batch.outlook->settings.retention.results_s));
}

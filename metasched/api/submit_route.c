/* Submitting: every job of a batch is checked before any is stored. */
#include "common/log.h"
#include "info-service/prospects.h"
#include "metasched/api/handlers.h"
#include "metasched/api/waiting.h"
#include "metasched/store/files.h"
#include "metasched/store/submit.h"

struct batch {
    struct call *call;
    GPtrArray *specs;
    GPtrArray *sites;
    json_t *notes;      /* by shape, for those that can be placed: a string or null */
    json_t *inputs;     /* the file sets that have been found to be the caller's */
    json_t *known_keys; /* read only when a job cannot be placed */
};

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

/* Borrowed from the batch. NULL if no site could ever run the request. */
static json_t *note_on(struct batch *batch, const struct request *request, GError **error)
{
    g_autoptr(json_t) shape = request_to_json(request);
    g_autofree char *key = json_dumps(shape, JSON_COMPACT);

    if (!json_object_get(batch->notes, key) && prospects_check(batch->sites, request, error)) {
        g_autofree char *obstacle = prospects_obstacle(batch->sites, request);

        json_object_set_new(batch->notes, key, json_from_text(obstacle));
    }
    return json_object_get(batch->notes, key);
}

/* A repeat returns its job even if the sites have changed since. */
static json_t *check_placeable(struct batch *batch, const struct spec *spec, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    json_t *note = note_on(batch, &spec->request, &refusal);

    if (note)
        return note;
    if (!batch->known_keys)
        batch->known_keys =
            jobs_known_keys(batch->call->store, &batch->call->caller, batch->specs, error);
    if (spec->key && json_object_get(batch->known_keys, spec->key))
        return json_null();
    if (batch->known_keys)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return NULL;
}

static bool check_inputs(struct batch *batch, const struct spec *spec, GError **error)
{
    if (!spec->inputs || json_object_get(batch->inputs, spec->inputs))
        return true;
    json_object_set_new(batch->inputs, spec->inputs, json_true());
    return file_set_check_owner(batch->call->store, &batch->call->caller, spec->inputs, error);
}

static json_t *verdicts_on(const GPtrArray *sites, const struct request *request)
{
    json_t *verdicts = json_array();

    for (size_t i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        g_autofree char *reason = NULL;
        const enum verdict verdict = site_verdict(site, request, &reason);

        json_array_append_new(verdicts,
                              json_pack("{s:s, s:s, s:o}", "name", site->name, "verdict",
                                        verdict_names[verdict], "reason", json_from_text(reason)));
    }
    return verdicts;
}

/* Returns an entry of the reply for each job, without its id. */
static json_t *check_batch(struct batch *batch, int64_t default_time_s, bool dry_run,
                           GError **error)
{
    g_autoptr(json_t) entries = json_array();

    for (size_t i = 0; i < batch->specs->len; i++) {
        struct spec *spec = batch->specs->pdata[i];

        if (!spec->request.time_s)
            spec->request.time_s = default_time_s;
        const json_t *note = check_placeable(batch, spec, error);

        if (!note || !check_inputs(batch, spec, error)) {
            blame(i, batch->specs->len, error);
            return NULL;
        }
        json_array_append_new(
            entries, json_pack("{s:s*, s:o*}", "note", json_string_value(note), "sites",
                               dry_run ? verdicts_on(batch->sites, &spec->request) : NULL));
    }
    return g_steal_pointer(&entries);
}

static bool store_batch(const struct batch *batch, json_t *entries, GError **error)
{
    const struct call *call = batch->call;
    g_autoptr(json_t) stored = jobs_submit(call->store, &call->caller, batch->specs, error);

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

bool submit_jobs(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    struct live_settings settings;

    reader_require(&in, "jobs");
    const json_t *list = reader_array(&in, "jobs", BATCH_MAX_JOBS);
    const bool dry_run = reader_bool(&in, "dry_run", false);
    g_autoptr(GPtrArray) specs = reader_end(&in, UNKNOWN_REFUSED) ? read_specs(list, error) : NULL;
    g_autoptr(GPtrArray) sites =
        specs
            ? sites_now(call->store, NULL, dry_run ? FLEET_ROOM : FLEET_CAPACITY, &settings, error)
            : NULL;

    if (!sites)
        return false;
    g_autoptr(json_t) notes = json_object();
    g_autoptr(json_t) inputs = json_object();
    struct batch batch = {call, specs, sites, notes, inputs};
    g_autoptr(json_t) entries = check_batch(&batch, settings.default_time_s, dry_run, error);

    json_decref(batch.known_keys);
    return entries && (dry_run || store_batch(&batch, entries, error)) &&
           reply(call, json_pack("{s:O, s:I}", "jobs", entries, "default_time_s",
                                 (json_int_t)settings.default_time_s));
}

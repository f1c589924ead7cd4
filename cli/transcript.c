/* Runs of finished elements are read in bulk, and the live ones between them one at a time. */
#include "cli/transcript.h"

#include "cli/files/harvest.h"
#include "cli/query.h"
#include "common/command.h"

struct reading {
    const struct output_sink *sink;
    GHashTable *owners; /* the crop of each stream */
};

static bool pass_on(struct chunk_ref chunk, GBytes *data, void *context, GError **error)
{
    const struct reading *reading = context;
    const struct crop *crop = g_hash_table_lookup(reading->owners, chunk.file);

    return reading->sink->write(job_id_format(crop->id).text, chunk.file->kind, data,
                                reading->sink->context, error);
}

static bool read_crops(struct client *client, const char *id, const GPtrArray *crops,
                       const struct output_sink *sink, GError **error)
{
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    owned(basket) basket = basket_new();
    struct reading reading = {sink, owners};

    for (guint i = 0; i < crops->len; i++) {
        for (enum file_kind kind = FILE_STDOUT; kind <= FILE_STDERR; kind++) {
            const struct manifest_file *stream = crop_stream(crops->pdata[i], kind);

            if (!stream)
                continue;
            g_hash_table_insert(owners, (void *)stream, crops->pdata[i]);
            basket_add(basket, crops->pdata[i], stream);
        }
    }
    return basket_download(basket, client, id, pass_on, &reading, error);
}

static bool read_finished(struct client *client, struct harvest_range range,
                          const struct output_sink *sink, GError **error)
{
    while (range.from <= range.to) {
        g_autoptr(GPtrArray) crops = harvest_page(client, &range, error);

        if (!crops || !read_crops(client, range.id, crops, sink, error))
            return false;
    }
    return true;
}

static void take_id(const json_t *job, void *id)
{
    job_id_parse(json_get_text(job, "id"), id, NULL);
}

/* Those of the chosen states in which an element has output at its site. */
static GStrv live_states(const char *states)
{
    static const enum job_state live[] = {JOB_RUNNING, JOB_SUSPENDED};
    g_auto(GStrv) chosen = states ? g_strsplit(states, ",", -1) : NULL;
    g_autoptr(GStrvBuilder) both = g_strv_builder_new();

    for (size_t i = 0; i < G_N_ELEMENTS(live); i++) {
        if (!chosen || g_strv_contains((const char *const *)chosen, job_state_names[live[i]]))
            g_strv_builder_add(both, job_state_names[live[i]]);
    }
    return g_strv_builder_end(both);
}

bool transcript_read(struct client *client, const json_t *job, const char *states,
                     enum output_extent extent, const struct output_sink *sink, GError **error)
{
    const char *id = json_get_text(job, "id");
    struct harvest_range finished = HARVEST_ALL(id, states);
    auto_job_filter filter = {.states = extent == OUTPUT_SO_FAR ? live_states(states) : NULL,
                              .array = g_strdup(id),
                              .limit = 1};

    if (extent == OUTPUT_TO_THE_END)
        client_set_patience(client, PATIENCE_ENDLESS);
    while (!filter.states || filter.states[0]) {
        struct job_id live = {0};
        const long found = query_jobs(client, &filter, take_id, &live, error);

        if (found < 0)
            return false;
        if (found == 0)
            break;

        struct harvest_range before = finished;
        before.to = live.element - 1;
        g_free(filter.after);
        filter.after = g_strdup(job_id_format(live).text);
        if (!read_finished(client, before, sink, error) ||
            !output_read(client, filter.after, extent, sink, error))
            return false;
        finished.from = live.element + 1;
    }
    return read_finished(client, finished, sink, error);
}

struct titled {
    struct output_files files;
    struct job_id_text latest;
};

static bool write_titled(const char *id, enum file_kind stream, GBytes *data, void *context,
                         GError **error)
{
    struct titled *titled = context;

    if (!g_str_equal(id, titled->latest.text))
        print_note("==> %s <==", id);
    g_strlcpy(titled->latest.text, id, sizeof titled->latest.text);
    return output_write_files(id, stream, data, &titled->files, error);
}

bool transcript_copy(struct client *client, const json_t *job, const char *states,
                     enum output_extent extent, FILE *out, FILE *err, GError **error)
{
    struct titled titled = {{out, err}};
    const struct output_sink sink = {write_titled, &titled};

    if (!transcript_read(client, job, states, extent, &sink, error))
        return false;
    if (!titled.latest.text[0] && extent == OUTPUT_SO_FAR)
        print_note(states ? _("none of those elements of job %s has any output")
                          : _("no element of job %s has any output"),
                   json_get_text(job, "id"));
    return true;
}

/* Remote files: making them, filling in a job's numbers, and their JSON. */
#include "common/remote.h"

#include "common/manifest.h"
#include "common/text.h"

#define DEFAULT_REGION "us-east-1"

static const char *const direction_names[] = {"in", "out", NULL};

const char *const remote_detail_names[] = {
    "endpoint", "region",     "host_key",   "authority",     "user",    "password",   "token",
    "query",    "access_key", "secret_key", "session_token", "ssh_key", "passphrase", NULL};
G_STATIC_ASSERT(G_N_ELEMENTS(remote_detail_names) == REMOTE_DETAILS + 1);

void remote_free(struct remote *remote)
{
    g_free(remote->path);
    g_free(remote->url);
    g_free(remote->sha256);
    for (size_t i = 0; i < REMOTE_DETAILS; i++)
        g_free(remote->details[i]);
    g_free(remote);
}

void remote_default(struct remote *remote, enum remote_detail detail, const char *text)
{
    if (remote->details[detail] || !text || !*text)
        return;
    remote->details[detail] = g_strdup(text);
    remote->has_credentials |= detail >= REMOTE_FIRST_SECRET;
}

struct remote *remote_new(enum direction direction, const char *path, const char *text,
                          GError **error)
{
    owned(url) url = url_parse(text, error);

    if (!url)
        return NULL;
    struct remote *remote = g_new(struct remote, 1);
    *remote = (struct remote){direction, g_strdup(path), url_public(url)};
    remote_default(remote, REMOTE_USER, url->user);
    remote_default(remote, REMOTE_PASSWORD, url->password);
    remote_default(remote, REMOTE_QUERY, url->query);
    return remote;
}

bool remote_is(const struct remote *remote, const char *scheme)
{
    return g_str_has_prefix(remote->url, scheme) && remote->url[strlen(scheme)] == ':';
}

const char *remote_region(const struct remote *remote)
{
    return remote->details[REMOTE_REGION] ? remote->details[REMOTE_REGION] : DEFAULT_REGION;
}

bool remote_has_secrets(const struct remote *remote)
{
    for (size_t i = REMOTE_FIRST_SECRET; i < REMOTE_DETAILS; i++)
        if (remote->details[i])
            return true;
    return false;
}

static gboolean put_number(const GMatchInfo *match, GString *result, void *data)
{
    const struct job_id *job = data;
    g_autofree char *digits = g_match_info_fetch(match, 2);
    g_autofree char *word = g_match_info_fetch(match, 1);

    g_string_append_printf(result, "%0*ld", digits ? (int)g_ascii_strtoll(digits, NULL, 10) : 0,
                           g_str_equal(word, "job") ? (long)job->number : (long)job->element);
    return FALSE;
}

static char *put_numbers(const char *text, struct job_id job)
{
    if (!text || !strchr(text, '{'))
        return g_strdup(text);
    g_autoptr(GRegex) marks =
        g_regex_new("\\{(job|index)(?::([0-9]{1,2}))?\\}", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_eval(marks, text, -1, 0, 0, put_number, &job, NULL);
}

struct remote *remote_for_job(const struct remote *remote, struct job_id job)
{
    struct remote *copy = g_new(struct remote, 1);

    *copy = (struct remote){remote->direction, put_numbers(remote->path, job),
                            put_numbers(remote->url, job), g_strdup(remote->sha256),
                            .has_credentials = remote->has_credentials};
    for (size_t i = 0; i < REMOTE_DETAILS; i++)
        copy->details[i] =
            i == REMOTE_QUERY ? put_numbers(remote->details[i], job) : g_strdup(remote->details[i]);
    return copy;
}

/* The signature covers the path as it is sent, and S3 accepts only one spelling of that. */
char *remote_locate(const struct remote *remote)
{
    if (!remote_is(remote, "s3"))
        return g_strdup(remote->url);
    const char *object = remote->url + strlen("s3://");
    const char *endpoint = remote->details[REMOTE_ENDPOINT];
    g_autofree char *plain = g_uri_unescape_string(object, NULL);
    g_autofree char *path = g_uri_escape_string(plain ? plain : object, "/", FALSE);

    if (!endpoint)
        return g_strdup_printf("https://s3.%s.amazonaws.com/%s", remote_region(remote), path);
    return g_strconcat(endpoint, g_str_has_suffix(endpoint, "/") ? "" : "/", path, NULL);
}

char *remote_origin_to_allow(const struct remote *remote, const struct url *url)
{
    return remote && remote_is(remote, "s3") ? g_strdup_printf("s3://%s:%d", url->host, url->port)
                                             : url_origin(url);
}

void remotes_add(GPtrArray **remotes, struct remote *remote)
{
    if (!*remotes)
        *remotes = g_ptr_array_new_with_free_func((GDestroyNotify)remote_free);
    g_ptr_array_add(*remotes, remote);
}

bool remotes_have(const GPtrArray *remotes, enum direction direction)
{
    for (unsigned i = 0; remotes && i < remotes->len; i++)
        if (((const struct remote *)remotes->pdata[i])->direction == direction)
            return true;
    return false;
}

/* S3 needs its own scheme allowed, and over plain HTTP that one too. */
GStrv remotes_origins(const GPtrArray *remotes)
{
    g_autoptr(GHashTable) set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GStrvBuilder) origins = g_strv_builder_new();

    for (unsigned i = 0; remotes && i < remotes->len; i++) {
        const struct remote *remote = remotes->pdata[i];
        g_autofree char *located = remote_locate(remote);
        owned(url) url = url_parse(located, NULL);

        if (!url)
            continue;
        g_hash_table_add(set, remote_origin_to_allow(remote, url));
        if (g_str_equal(url->scheme, "http"))
            g_hash_table_add(set, url_origin(url));
    }
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(set), (GCompareFunc)strcmp);
    for (const GList *item = sorted; item; item = item->next)
        g_strv_builder_add(origins, item->data);
    return g_strv_builder_end(origins);
}

static json_t *details_to_json(const struct remote *remote, size_t first, size_t end)
{
    json_t *json = json_object();

    for (size_t i = first; i < end; i++)
        if (remote->details[i])
            json_object_set_new(json, remote_detail_names[i], json_from_text(remote->details[i]));
    return json;
}

void remotes_to_json(const GPtrArray *remotes, json_t *spec)
{
    g_autoptr(json_t) urls = json_array();
    g_autoptr(json_t) credentials = json_array();
    bool secret = false;

    for (unsigned i = 0; remotes && i < remotes->len; i++) {
        const struct remote *remote = remotes->pdata[i];
        json_t *json = details_to_json(remote, 0, REMOTE_FIRST_SECRET);

        json_object_update_new(json,
                               json_pack("{s:s, s:s, s:s, s:s*, s:b}", "direction",
                                         direction_names[remote->direction], "path", remote->path,
                                         "url", remote->url, "sha256", remote->sha256,
                                         "has_credentials", remote->has_credentials));
        json_array_append_new(urls, json);
        json_array_append_new(credentials,
                              details_to_json(remote, REMOTE_FIRST_SECRET, REMOTE_DETAILS));
        secret |= remote_has_secrets(remote);
    }
    if (json_array_size(urls) > 0)
        json_object_set(spec, "urls", urls);
    if (secret)
        json_object_set(spec, REMOTE_CREDENTIALS, credentials);
}

static bool read_details(struct reader *in, struct remote *remote, size_t first, size_t end,
                         enum unknown_fields unknown)
{
    for (size_t i = first; i < end; i++)
        remote_default(remote, i, reader_text(in, remote_detail_names[i], REMOTE_MAX_DETAIL_BYTES));
    return reader_end(in, unknown);
}

static struct remote *remote_from_json(const json_t *json, const json_t *secrets,
                                       enum unknown_fields unknown, GError **error)
{
    struct reader in = reader_begin(json, error);

    reader_require(&in, "direction");
    reader_require(&in, "path");
    reader_require(&in, "url");
    const enum direction direction = reader_enum(&in, "direction", direction_names, DIRECTION_IN);
    const char *path = reader_text(&in, "path", MANIFEST_MAX_PATH);
    const char *url = reader_text(&in, "url", URL_MAX_BYTES);
    owned(remote) remote = in.failed ? NULL : remote_new(direction, path, url, error);

    if (!remote)
        return NULL;
    remote->sha256 = g_strdup(reader_text(&in, "sha256", HASH_LENGTH));
    remote->has_credentials |= reader_bool(&in, "has_credentials", false);
    if (!read_details(&in, remote, 0, REMOTE_FIRST_SECRET, unknown))
        return NULL;
    if (secrets && !json_is_null(secrets)) {
        in = reader_begin(secrets, error);
        if (!read_details(&in, remote, REMOTE_FIRST_SECRET, REMOTE_DETAILS, unknown))
            return NULL;
    }
    return g_steal_pointer(&remote);
}

GPtrArray *remotes_read(struct reader *spec, enum unknown_fields unknown)
{
    const json_t *urls = reader_array(spec, "urls", REMOTES_MAX);
    const json_t *credentials = reader_array(spec, REMOTE_CREDENTIALS, json_array_size(urls));
    GPtrArray *remotes = NULL;

    for (size_t i = 0; i < json_array_size(urls) && !spec->failed; i++) {
        g_autoptr(GError) error = NULL;
        struct remote *remote = remote_from_json(json_array_get(urls, i),
                                                 json_array_get(credentials, i), unknown, &error);
        if (remote)
            remotes_add(&remotes, remote);
        else
            reader_reject(spec, "urls", _("is wrong at position %zu: %s"), i, error->message);
    }
    return remotes;
}

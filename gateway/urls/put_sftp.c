/* SFTP: a file grows under a name that only this attempt uses, and is renamed when it is whole. */
#include "gateway/urls/put.h"

static char *draft_suffix(const struct put *put)
{
    return g_strdup_printf("%s.part-%.8s", put->suffix, put->haul->order->token);
}

/* For one of libcurl's commands, in which a path that is not absolute counts from the home. */
static char *quote_path(const struct put *put, const char *suffix)
{
    owned(url) url = url_parse(put->remote->url, NULL);
    g_autofree char *escaped = g_strconcat(url->path, suffix, NULL);
    g_autofree char *plain = g_uri_unescape_string(escaped, NULL);
    const char *path = plain ? plain : escaped;
    GString *quoted = g_string_new(path + (g_str_has_prefix(path, "/~/") ? strlen("/~/") : 0));

    g_string_replace(quoted, "\\", "\\\\", 0);
    g_string_replace(quoted, "\"", "\\\"", 0);
    return g_string_free(g_string_append_c(g_string_prepend_c(quoted, '"'), '"'), FALSE);
}

/* -1 if there is none. libcurl gives no size for an empty file. */
static bool measure(const struct put *put, const char *suffix, int64_t *size, GError **error)
{
    g_autoptr(GError) fault = NULL;
    auto_answer answer = {0};
    const bool found = link_ask(put->link, &(struct ask){METHOD_HEAD, suffix}, &answer, &fault);

    *size = found ? MAX(answer.size, 0) : -1;
    if (found || error_code(fault) == FAULT_LASTING)
        return true;
    g_propagate_error(error, g_steal_pointer(&fault));
    return false;
}

/* The protocol's rename does not replace a file. A command that begins with * may fail. */
static bool publish(const struct put *put, const char *draft, GError **error)
{
    g_autofree char *from = quote_path(put, draft);
    g_autofree char *to = quote_path(put, put->suffix);
    g_autofree char *clear = g_strconcat("*rm ", to, NULL);
    g_autofree char *move = g_strjoin(" ", "rename", from, to, NULL);
    const struct ask ask = {METHOD_HEAD, put->suffix, .commands = (char *[]){clear, move, NULL}};
    auto_answer answer = {0};

    return link_ask(put->link, &ask, &answer, error);
}

static bool send_file(const struct put *put, GError **error)
{
    g_autofree char *draft = draft_suffix(put);
    struct ask ask = {METHOD_PUT, draft, .fd = put->fd, .length = put->size};
    auto_answer answer = {0};
    int64_t stored;

    if (!measure(put, draft, &stored, error))
        return false;
    ask.offset = stored > 0 && stored <= put->size ? stored : 0;
    haul_advance(put->haul, ask.offset);
    if (stored != put->size &&
        !(link_ask(put->link, &ask, &answer, error) && measure(put, draft, &stored, error)))
        return false;
    return stored == put->size
               ? publish(put, draft, error)
               : fail(error, FAULT_PASSING, _("the server holds only part of the file"));
}

static void abandon(const struct put *put)
{
    g_autofree char *draft = draft_suffix(put);
    g_autofree char *path = quote_path(put, draft);
    g_autofree char *clear = g_strconcat("*rm ", path, NULL);
    auto_answer answer = {0};

    link_ask(put->link, &(struct ask){METHOD_HEAD, draft, .commands = (char *[]){clear, NULL}},
             &answer, NULL);
}

const struct put_ops sftp_put = {send_file, abandon};

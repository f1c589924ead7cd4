/* What downloads and uploads share: their notes, and the count of tries. */
#include "gateway/urls/haul.h"

#include "gateway/urls/notes.h"

#define FIRST_PAUSE (G_TIME_SPAN_SECOND / 2)
enum { MAX_DOUBLINGS = 7 };

struct haul *haul_new(const struct order *order)
{
    const GPtrArray *remotes = order->spec->remotes;

    if (!remotes)
        return NULL;
    struct haul *haul = g_new0(struct haul, 1);
    haul->order = order;
    haul->born = haul->progress.told_at = g_get_monotonic_time();
    haul->terms.stop = &haul->stop;
    haul->sent = json_array();
    for (unsigned i = 0; i < remotes->len; i++) {
        remotes_add(&haul->remotes, remote_for_job(remotes->pdata[i], order->job));
        json_array_append_new(haul->sent, json_null());
    }
    return haul;
}

void haul_free(struct haul *haul)
{
    g_ptr_array_unref(haul->remotes);
    url_rules_clear(&haul->terms.rules);
    g_free(haul->terms.authorities);
    json_decref(haul->sent);
    g_free(haul);
}

json_t *haul_note(const struct haul *haul)
{
    g_autofree char *name = g_strdup_printf("%u", haul->at);
    json_t *note = notes_read(haul->dir, haul->order->token, name);

    return note ? note : json_object();
}

/* Without a note the file starts again, whereas one that is out of date could splice it. */
void haul_write_note(const struct haul *haul, const json_t *note)
{
    g_autofree char *name = g_strdup_printf("%u", haul->at);

    if (!notes_write(haul->dir, haul->order->token, name, note, NULL))
        notes_forget(haul->dir, haul->order->token, name);
}

void haul_advance(struct haul *haul, int64_t bytes)
{
    if (bytes <= haul->furthest)
        return;
    haul->furthest = bytes;
    haul->failures = 0;
}

void haul_next_file(struct haul *haul)
{
    haul->failures = haul->furthest = haul->reserved = 0;
}

bool haul_check_credentials(const struct remote *remote, GError **error)
{
    return !remote->has_credentials || remote_has_secrets(remote) ||
           fail(error, FAULT_BARRED, _("the site does not have its credentials"));
}

bool haul_will_retry(struct haul *haul, GError **error)
{
    const enum error_code code = error_code(*error);

    haul->retry_at = g_get_monotonic_time() + (FIRST_PAUSE << MIN(haul->failures, MAX_DOUBLINGS));
    if (haul->stop || code == FAULT_WAITING)
        return !haul->stop;
    if (code != FAULT_PASSING && code != ERR_UNPLACEABLE)
        return false;
    if (haul->failures++ < haul->retries)
        return true;
    g_prefix_error(error, ngettext("after %ld try, ", "after %ld tries, ", haul->failures),
                   (long)haul->failures);
    return false;
}

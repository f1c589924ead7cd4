/* Serves the portal. A browser asks again at each visit, so it never runs an old release's files.
 */
#include "metasched/api/handlers.h"
#include "portal/files.h"

#include <microhttpd.h>

static bool reply_portal_file(struct call *call, const char *path, GError **error)
{
    const char *known = request_header(call, "if-none-match");
    const struct portal_file *file = portal_files;

    while (file->path && !g_str_equal(file->path, path))
        file++;
    if (!file->path)
        return fail(error, ERR_NOT_FOUND, _("the portal has no file \"%.200s\""), path);
    /* The server leaves the body out of a 304, and still states its true length. */
    if (known && strstr(known, file->etag))
        call->reply_status = MHD_HTTP_NOT_MODIFIED;
    call->reply = g_bytes_new_static(file->text, strlen(file->text));
    call->reply_type = file->type;
    reply_header(call, "ETag", file->etag);
    reply_header(call, "Cache-Control", "no-cache");
    return true;
}

bool get_portal(struct call *call, GError **error)
{
    return reply_portal_file(call, "index.html", error);
}

bool get_portal_file(struct call *call, GError **error)
{
    return reply_portal_file(call, call->parameter, error);
}

bool get_portal_page(struct call *call, GError **error)
{
    g_autofree char *path = g_strconcat("pages/", call->parameter, NULL);

    return reply_portal_file(call, path, error);
}

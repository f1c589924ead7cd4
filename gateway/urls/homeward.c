/* What came from a URL or went to one does not cross the centre, and what could not be uploaded
 * does. Inputs get a modification time in the past, which any write by the job replaces. */
#include "common/tree.h"
#include "gateway/runner/layout.h"
#include "gateway/staging.h"
#include "gateway/urls/haul.h"

/* An empty file in the attempt's folder that has the inputs' time. */
#define MARK "fetched"
enum { BACKDATE_S = 60 };

bool haul_mark_inputs(const struct haul *haul, GError **error)
{
    const int64_t moment = time(NULL) - BACKDATE_S;
    g_autofree char *mark = g_build_filename(haul->order->token, MARK, NULL);
    auto_fd fd = account_open(haul->account, mark, ACCESS_WRITE, error);
    bool marked = fd >= 0 && account_set_modified(haul->account, mark, moment, error);

    for (unsigned i = 0; marked && i < haul->remotes->len; i++) {
        const struct remote *remote = haul->remotes->pdata[i];
        g_autofree char *path =
            g_build_filename(haul->order->token, SPOOL_WORK, remote->path, NULL);

        marked = remote->direction == DIRECTION_OUT ||
                 account_set_modified(haul->account, path, moment, error);
    }
    return marked;
}

void haul_recall_inputs(struct haul *haul)
{
    g_autofree char *mark = g_build_filename(haul->order->token, MARK, NULL);
    auto_fd fd = account_open(haul->account, mark, ACCESS_READ, NULL);
    struct stat info;

    haul->arrived = fd >= 0 && fstat(fd, &info) == 0 ? info.st_mtim.tv_sec : 0;
}

enum fate haul_fate(const struct haul *haul, const char *path, const struct stat *info)
{
    enum fate fate = FATE_USUAL;

    for (unsigned i = 0; haul && !S_ISDIR(info->st_mode) && i < haul->remotes->len; i++) {
        const struct remote *remote = haul->remotes->pdata[i];
        const char *last = json_get_text(json_array_get(haul->sent, i), "last");

        if (remote->direction == DIRECTION_IN) {
            if (info->st_mtim.tv_sec == haul->arrived && g_str_equal(remote->path, path))
                return FATE_STAYS;
        } else if (fate != FATE_GOES_HOME && stage_out_matches(remote->path, path)) {
            const bool stored = S_ISREG(info->st_mode) && g_strcmp0(path, last) <= 0;
            fate = stored || haul->abandoned ? FATE_STAYS : FATE_GOES_HOME;
        }
    }
    return fate;
}

const char *haul_failure(const struct haul *haul)
{
    for (size_t i = 0; haul && i < json_array_size(haul->sent); i++)
        if (json_get_text(json_array_get(haul->sent, i), "error"))
            return json_get_text(json_array_get(haul->sent, i), "error");
    return NULL;
}

char *haul_remark(const struct haul *haul)
{
    for (unsigned i = 0; haul && i < haul->remotes->len; i++)
        if (json_get_bool(json_array_get(haul->sent, i), "unmatched"))
            return g_strdup_printf(_("no file matches \"%s\""),
                                   ((const struct remote *)haul->remotes->pdata[i])->path);
    return NULL;
}

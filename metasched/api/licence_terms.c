/* What the API can tell of licences without the scheduler. */
#include "metasched/api/licence_terms.h"

#include "common/charter.h"
#include "info-service/prospects.h"
#include "metasched/store/transitions.h"

static const json_t *find(const json_t *licences, const char *name)
{
    for (size_t i = 0; i < json_array_size(licences); i++)
        if (g_str_equal(json_get_text(json_array_get(licences, i), "name"), name))
            return json_array_get(licences, i);
    return NULL;
}

static GStrv sites_of(const json_t *licence)
{
    struct reader in = reader_begin(licence, NULL);

    return reader_strings(&in, "sites", SIZE_MAX, SIZE_MAX);
}

static void narrow(const json_t *licence, const GPtrArray *sites, struct request *request)
{
    g_auto(GStrv) allowed = sites_of(licence);
    g_autoptr(json_t) barred = json_array();

    for (size_t i = 0; !names_empty(allowed) && i < sites->len; i++)
        if (!names_have(allowed, ((struct site *)sites->pdata[i])->name))
            json_array_append_new(barred, json_string(((struct site *)sites->pdata[i])->name));
    request_exclude(request, barred);
}

void licence_terms_narrow(const json_t *licences, const GPtrArray *sites, struct request *request)
{
    for (size_t i = 0; i < needs_count(request->licences); i++) {
        const json_t *licence = find(licences, needs_at(request->licences, i)->name);

        if (licence)
            narrow(licence, sites, request);
    }
}

static bool refuse_unknown(const json_t *licences, const char *name, GError **error)
{
    g_autofree const char **names = g_new0(const char *, json_array_size(licences) + 1);

    for (size_t i = 0; i < json_array_size(licences); i++)
        names[i] = json_get_text(json_array_get(licences, i), "name");
    error_set(error, ERR_UNPLACEABLE, _("there is no licence \"%s\""), name);
    if (text_nearest(name, names))
        error_hint(error, _("Did you mean \"%s\"? \"grid licences\" lists them."),
                   text_nearest(name, names));
    else
        error_hint(error, _("\"grid licences\" lists them, and an operator adds one with \"grid "
                            "admin licence add\"."));
    return false;
}

bool licence_terms_check(const json_t *licences, const GPtrArray *sites,
                         const struct request *request, GError **error)
{
    if (needs_count(request->licences) == 0)
        return true;
    auto_request narrowed;

    request_copy(&narrowed, request);
    for (size_t i = 0; i < needs_count(request->licences); i++) {
        const struct counter_need *need = needs_at(request->licences, i);
        const json_t *licence = find(licences, need->name);

        if (!licence)
            return refuse_unknown(licences, need->name, error);
        if (need->amount > json_get_int(licence, "total"))
            return fail(error, ERR_UNPLACEABLE,
                        _("the job needs %ld of the licence \"%s\", and the federation has %ld"),
                        (long)need->amount, need->name, (long)json_get_int(licence, "total"));
        narrow(licence, sites, &narrowed);
        if (prospects_exist(sites, &narrowed) || !prospects_exist(sites, request))
            continue;
        g_auto(GStrv) allowed = sites_of(licence);
        g_autofree char *list = g_strjoinv(", ", allowed);

        error_set(error, ERR_UNPLACEABLE,
                  _("cannot place the job on any site where the licence \"%s\" can be used"),
                  need->name);
        error_detail(error, _("It is for: %s."), list);
        return false;
    }
    return true;
}

char *licence_terms_shortage(const json_t *licences, const struct request *request)
{
    for (size_t i = 0; i < needs_count(request->licences); i++) {
        const struct counter_need *need = needs_at(request->licences, i);
        const json_t *row = find(licences, need->name);
        const struct licence licence = {(char *)need->name, json_get_int(row, "total")};
        char *shortage = licence_shortage(&licence, json_get_int(row, "used"), need->amount);

        if (shortage)
            return shortage;
    }
    return NULL;
}

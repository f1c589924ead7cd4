/* The notes are the keys of an object, so that a batch gets each once. */
#include "metasched/api/notify_terms.h"

#include "common/spec.h"
#include "metasched/notifications/targets.h"

enum { MAX_NOTES = 10 };

/* Takes `note`. */
static void add_note(json_t *notes, char *note)
{
    if (json_object_size(notes) < MAX_NOTES)
        json_object_set_new(notes, note, json_true());
    g_free(note);
}

/* Returns whether any is left. */
static bool keep_allowed(const struct notify_settings *settings, GStrv addresses, json_t *notes)
{
    size_t kept = 0;

    for (char **place = addresses; place && *place; place++) {
        g_autofree char *address = g_steal_pointer(place);

        if (target_check_allowed(settings, CHANNEL_MAIL, address, NULL))
            addresses[kept++] = g_steal_pointer(&address);
        else
            add_note(notes, g_strdup_printf(_("%s is passed over, since the federation sends no "
                                              "mail to that domain"),
                                            address));
    }
    return kept > 0;
}

/* Returns whether any hears of jobs. */
static bool judge_destinations(const json_t *destinations, json_t *notes)
{
    bool any = false;

    for (size_t i = 0; i < json_array_size(destinations); i++) {
        const json_t *each = json_array_get(destinations, i);

        if (enum_from_name(subjects_names, json_get_text(each, "about")) == ABOUT_RESERVATIONS)
            continue;
        any = true;
        if (json_get_text(each, "failure"))
            add_note(notes,
                     g_strdup_printf(_("the last notification to \"%s\" did not arrive: %s"),
                                     json_get_text(each, "name"), json_get_text(each, "failure")));
    }
    return any;
}

json_t *notify_terms_apply(const struct call *call, const struct notify_settings *settings,
                           const GPtrArray *specs, GError **error)
{
    g_autoptr(json_t) notes = json_object();
    bool asked = false, unaddressed = false;

    for (guint i = 0; i < specs->len; i++) {
        const struct notify *notify = &((const struct spec *)specs->pdata[i])->notify;

        asked |= notify->occasions != 0;
        unaddressed |= notify->occasions && !keep_allowed(settings, notify->addresses, notes);
    }
    g_autoptr(json_t) destinations =
        asked ? destinations_list(call->store, &call->caller, error) : json_array();

    if (!destinations)
        return NULL;
    if (!judge_destinations(destinations, notes) && unaddressed)
        add_note(notes, g_strdup(_("no notification will be sent until you have a destination; "
                                   "`grid notify add` adds one")));
    json_t *list = json_array();

    for (void *at = json_object_iter(notes); at; at = json_object_iter_next(notes, at))
        json_array_append_new(list, json_string(json_object_iter_key(at)));
    return list;
}

/* `grid admin audit`. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "common/calendar.h"
#include "common/language.h"
#include "common/text.h"
#include "common/units.h"

enum { SHOWN_AT_FIRST = 100, PAGE_MAX_RECORDS = 1000, DETAIL_MAX_BYTES = 200 };

struct choice {
    char *kind;
    char *outcome;
    char *actor;
    char *address;
    char *search;
    char *from;
    char *to;
    char *before;
    int limit;
    gboolean all;
};

static void choice_clear(struct choice *choice)
{
    char *texts[] = {choice->kind,   choice->outcome, choice->actor, choice->address,
                     choice->search, choice->from,    choice->to,    choice->before};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}

/* A time, a day's beginning, or a duration for that long ago. */
static bool add_time(GString *path, const char *name, const char *text, GError **error)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    int64_t time, seconds;
    uint32_t day;

    if (!text)
        return true;
    g_autofree char *moment = g_strconcat(text, parse_day(text, &day, NULL) ? "T00:00" : "", NULL);

    if (parse_duration(text, &seconds, NULL)) {
        time = time_now() - seconds * 1000;
    } else if (!parse_moment(moment, zone, time_now(), &time, error)) {
        g_prefix_error(error, "--%s: ", name);
        return false;
    }
    g_autofree char *exact = format_time(time);

    route_add_parameter(path, name, exact);
    return true;
}

/* The newest first. `choice->before` is left at where more would begin, or NULL. */
static json_t *fetch_records(struct choice *choice, GError **error)
{
    g_autoptr(GString) path = g_string_new("/v1/audit");
    g_autoptr(json_t) records = json_array();
    const size_t wanted = choice->all ? SIZE_MAX : (size_t)choice->limit;

    route_add_parameter(path, "kind", choice->kind);
    route_add_parameter(path, "outcome", choice->outcome);
    route_add_parameter(path, "actor", choice->actor);
    route_add_parameter(path, "address", choice->address);
    route_add_parameter(path, "search", choice->search);
    owned(client) client =
        add_time(path, "from", choice->from, error) && add_time(path, "to", choice->to, error)
            ? client_open(error)
            : NULL;
    const size_t shared = path->len;

    if (!client)
        return NULL;
    do {
        g_autofree char *limit =
            g_strdup_printf("%zu", MIN(wanted - json_array_size(records), PAGE_MAX_RECORDS));

        route_add_parameter(g_string_truncate(path, shared), "after", choice->before);
        route_add_parameter(path, "limit", limit);
        g_autoptr(json_t) page = client_get(client, path->str, error);

        if (!page)
            return NULL;
        json_array_extend(records, json_object_get(page, "records"));
        g_free(choice->before);
        choice->before = g_strdup(json_get_text(page, "next"));
    } while (choice->before && json_array_size(records) < wanted);
    return g_steal_pointer(&records);
}

static char *describe(const json_t *record)
{
    const json_t *request = json_object_get(record, "request");
    const json_t *owners = json_object_get(record, "owners");
    g_autofree char *cause = translate(json_get_text(record, "cause"));
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *body = json_is_null(request) ? NULL : json_dumps(request, JSON_COMPACT);
    g_autofree char *abridged = body ? text_abridge(body, DETAIL_MAX_BYTES) : NULL;
    g_autofree char *names = json_array_size(owners) ? view_list(owners) : NULL;
    g_autofree char *owned_by = names ? g_strdup_printf(translated(_("owned by %s")), names) : NULL;
    const char *parts[] = {abridged, owned_by, cause};

    if (!cause && g_str_equal(json_get_text(record, "kind"), "refusal"))
        return g_strdup(translated(_("further refusals, which were only counted")));
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i])
            g_strv_builder_add(builder, parts[i]);
    g_auto(GStrv) said = g_strv_builder_end(builder);

    return said[0] ? g_strjoinv("; ", said) : NULL;
}

/* The newest last, where the prompt is. */
static void print_records(const json_t *records)
{
    owned(table) table =
        table_new((const char *const[]){_(">ID"), _("TIME"), _("ACTOR"), _("ADDRESS"), _("ACTION"),
                                        _("OUTCOME"), _(">COUNT"), _("DETAIL"), NULL});

    for (size_t i = json_array_size(records); i-- > 0;) {
        const json_t *record = json_array_get(records, i);

        view_cell(table, record, "id");
        view_take(table, view_time(record, "at"));
        view_cell(table, record, "actor");
        view_cell(table, record, "address");
        view_cell(table, record, "action");
        view_state(table, json_get_text(record, "outcome"));
        view_cell(table, record, "count");
        view_take(table, describe(record));
    }
    if (json_array_size(records) > 0)
        table_print(table);
    else
        print_note(_("no record of the audit log matches"));
}

int audit_run(const struct command *command, int argc, char **argv, GError **error)
{
    __attribute__((cleanup(choice_clear))) struct choice choice = {.limit = SHOWN_AT_FIRST};
    const GOptionEntry options[] = {
        {"kind", 0, 0, G_OPTION_ARG_FILENAME, &choice.kind, N_("Only action, or only refusal"),
         "KIND"},
        {"outcome", 0, 0, G_OPTION_ARG_FILENAME, &choice.outcome,
         N_("Only done, failed, unknown or refused"), "OUTCOME"},
        {"actor", 0, 0, G_OPTION_ARG_FILENAME, &choice.actor,
         N_("Only those of this operator, or of callers who claimed this name"), "NAME"},
        {"address", 0, 0, G_OPTION_ARG_FILENAME, &choice.address,
         N_("Only those from this address"), "ADDRESS"},
        {"search", 0, 0, G_OPTION_ARG_FILENAME, &choice.search,
         N_("Only those with this text in their action or detail"), "TEXT"},
        {"from", 0, 0, G_OPTION_ARG_FILENAME, &choice.from,
         N_("From a time or a day on, or from a duration ago"), "TIME"},
        {"to", 0, 0, G_OPTION_ARG_FILENAME, &choice.to, N_("Only those before that"), "TIME"},
        {"before", 0, 0, G_OPTION_ARG_FILENAME, &choice.before,
         N_("Only those older than this record"), "ID"},
        {"limit", 0, 0, G_OPTION_ARG_INT, &choice.limit, N_("Only the newest so many (100)"), "N"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &choice.all, N_("However many there are")},
        {NULL},
    };
    bool json;
    g_auto(GStrv) arguments =
        command_parse(command, argc, argv, &(struct command_syntax){options, .json = &json}, error);

    if (arguments && choice.limit < 1)
        error_set(error, ERR_USAGE, _("--limit must be at least 1"));
    g_autoptr(json_t) records = *error ? NULL : fetch_records(&choice, error);

    if (!records)
        return COMMAND_FAILED;
    if (json)
        print_json(records);
    else
        print_records(records);
    if (choice.before)
        print_note(_("there may be older records: add --before %s, or --all"), choice.before);
    return EXIT_DONE;
}

/* `grid reserve` and `grid unreserve`. Each waits until the sites have answered. */
#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/reservations/show.h"
#include "cli/view.h"
#include "common/calendar.h"
#include "common/text.h"
#include "common/units.h"

enum { KEY_BYTES = 16, MOST_WAITS = 30 };

/* Those that the API lacks are turned into its own below. */
static const struct field fields[] = {
    {"cpus", "cpus", FIELD_NUMBER, "N", N_("CPUs, which may span nodes; with --nodes, on each")},
    {"nodes", "nodes", FIELD_NUMBER, "N",
     N_("That many nodes, each with --cpus, --mem and --gpus")},
    {"mem", "memory_mib", FIELD_SIZE, "SIZE", N_("Memory; by default the site's for each CPU")},
    {"gpus", "gpus", FIELD_NUMBER, "N", N_("GPUs")},
    {"site", "site", FIELD_TEXT, "NAME", N_("At this site; else at any, and it may move")},
    {"part", "parts", FIELD_TEXTS, "SITE:CPUS", N_("Repeated, books all these sites or none")},
    {"start", "start", FIELD_TEXT, "TIME|earliest", N_("Such as now, +2h or 2027-03-01T09:00")},
    {"duration", "duration", FIELD_TEXT, "DURATION", N_("Of the window, such as 2h")},
    {"repeat", "repeat", FIELD_TEXT, "daily|weekly", N_("At the same local time")},
    {"until", "until", FIELD_TEXT, "DATE", N_("The last day of a repeat")},
    {"except", "except", FIELD_TEXTS, "DATE,...", N_("Days of a repeat to leave out")},
    {"zone", "zone", FIELD_TEXT, "NAME",
     N_("Of its times, such as Europe/Berlin; by default yours")},
    {"insist", "insist", FIELD_TRUE, NULL, N_("Only where the site's own manager enforces it")},
    {"share-user", "shared_users", FIELD_NAMES, "NAME,...", N_("Who else may use it, or none")},
    {"share-account", "shared_accounts", FIELD_NAMES, "NAME,...",
     N_("Whose users may use it, or none")},
    {"name", "name", FIELD_TEXT, "TEXT", N_("What it is for")},
    {"account", "account", FIELD_TEXT, "NAME", N_("Charge this account, not your own")},
    {"key", "key", FIELD_TEXT, "TEXT", N_("A repeat with this key returns the same reservation")},
    {"change", "change", FIELD_TEXT, "ID", N_("Change its size, duration, name or sharing")},
    {"extend", "extend", FIELD_TEXT, "DURATION", N_("With --change, add this to its duration")},
    {NULL},
};

static json_t *take(json_t *body, const char *field)
{
    json_t *value = json_incref(json_object_get(body, field));

    json_object_del(body, field);
    return value;
}

static json_t *read_part(const char *text, GError **error)
{
    g_auto(GStrv) halves = g_strsplit(text, ":", 2);
    int64_t cpus;

    if (g_strv_length(halves) == 2 && parse_integer(halves[1], 1, INT_MAX, &cpus, NULL))
        return json_pack("{s:s, s:I}", "site", halves[0], "cpus", (json_int_t)cpus);
    error_set(error, ERR_INVALID_INPUT, _("--part: expected SITE:CPUS, not \"%s\""), text);
    return NULL;
}

static const char *const amounts[] = {"cpus", "memory_mib", "gpus"};

static void multiply(json_t *part, int64_t nodes)
{
    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++) {
        json_t *each = json_object_get(part, amounts[i]);
        int64_t all;

        if (each)
            json_integer_set(each, __builtin_mul_overflow(json_integer_value(each), nodes, &all)
                                       ? INT64_MAX
                                       : all);
    }
}

static bool gather_parts(json_t *body, GError **error)
{
    json_t *parts = json_object_get(body, "parts");
    g_autoptr(json_t) single =
        json_pack("{s:o*, s:o*}", "site", take(body, "site"), "nodes", take(body, "nodes"));

    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++)
        if (json_object_get(body, amounts[i]))
            json_object_set_new(single, amounts[i], take(body, amounts[i]));
    multiply(single, MAX(json_get_int(single, "nodes"), 1));
    if (parts && json_object_size(single) > 0)
        return fail(error, ERR_USAGE,
                    _("--part excludes --site, --cpus, --nodes, --mem and --gpus"));
    for (size_t i = 0; i < json_array_size(parts); i++)
        if (json_array_set_new(parts, i,
                               read_part(json_string_value(json_array_get(parts, i)), error)) != 0)
            return false;
    if (json_object_size(single) > 0)
        json_object_set_new(body, "parts", json_pack("[O]", single));
    return true;
}

/* Sets the duration to `base_s` and what the option says, if it is given. */
static bool read_duration(json_t *body, const char *option, int64_t base_s, GError **error)
{
    g_autoptr(json_t) word = take(body, option);
    int64_t seconds;

    if (!word)
        return true;
    if (parse_duration(json_string_value(word), &seconds, error) &&
        (seconds > 0 || fail(error, ERR_INVALID_INPUT, _("is empty; it must be above zero"))))
        return json_object_set_new(body, "duration_s", json_integer(base_s + seconds)) == 0;
    g_prefix_error(error, "--%s: ", option);
    return false;
}

/* A date is read here, where the user's own zone is known even if it has no name. */
static bool read_start(json_t *body, GError **error)
{
    g_autoptr(GTimeZone) zone = zone_find(json_get_text(body, "zone"), error);
    g_autoptr(GTimeZone) named = zone ? zone_find(g_time_zone_get_identifier(zone), NULL) : NULL;
    const char *start = json_get_text(body, "start");
    int64_t time;

    if (!zone)
        return false;
    if (named)
        json_object_set_new(body, "zone", json_string(g_time_zone_get_identifier(zone)));
    else if (json_get_text(body, "repeat"))
        return fail(error, ERR_USAGE, _("your time zone has no name, so --repeat needs --zone"));
    if (!g_ascii_isdigit(*start))
        return true;
    return parse_moment(start, zone, time_now(), &time, error) &&
           json_object_set_new(body, "start", json_from_time(time)) == 0;
}

/* Takes a reply, or NULL, and returns the reservation once nothing is under way. */
static json_t *await(struct client *client, json_t *reply, GError **error)
{
    g_autoptr(json_t) reservation = reply;
    g_autofree char *id = g_strdup(json_get_text(reply, "id"));

    for (int waits = 0; json_get_bool(reservation, "busy"); waits++) {
        g_autofree char *path = g_strdup_printf("/v1/reservations/%s?wait_s=20", id);

        if (waits == 0)
            print_note(_("reservation %s waits for the scheduler or a site"), id);
        if (waits == MOST_WAITS) {
            error_set(error, ERR_TIMED_OUT, _("reservation %s is still undecided"), id);
            error_hint(error, _("`grid reservations %s` will show the outcome."), id);
            return NULL;
        }
        json_decref(reservation);
        reservation = client_get(client, path, error);
    }
    return g_steal_pointer(&reservation);
}

/* The same, but a refusal of what was just asked is a failure. A repeated key may find that of a
 * later change. */
static json_t *await_consent(struct client *client, json_t *reply, bool books, GError **error)
{
    g_autoptr(json_t) reservation = await(client, reply, error);
    json_t *refusal = json_object_get(reservation, "refusal");

    if (!json_is_object(refusal) ||
        (books && !g_str_equal(json_get_text(reservation, "state"), "refused")))
        return g_steal_pointer(&reservation);
    g_autoptr(json_t) body = json_pack("{s:O}", "error", refusal);

    error_from_json(error, body);
    return NULL;
}

static json_t *book(struct client *client, json_t *body, GError **error)
{
    g_autofree char *key = text_random_hex(KEY_BYTES);

    if (!json_get_text(body, "key"))
        json_object_set_new(body, "key", json_string(key));
    return read_start(body, error)
               ? await_consent(client,
                               client_send(client, "POST", "/v1/reservations", json_incref(body),
                                           REPEAT_SAFE, error),
                               true, error)
               : NULL;
}

/* Amounts are for each node, also if --nodes was given only at the booking. */
static void keep_node_count(json_t *body, const json_t *before)
{
    const json_t *standing = json_object_get(before, "parts");
    json_t *part = json_array_get(json_object_get(body, "parts"), 0);
    const int64_t nodes = json_get_int(json_array_get(standing, 0), "nodes_asked");

    if (json_array_size(standing) == 1 && nodes && part && !json_object_get(part, "nodes"))
        multiply(part, nodes);
}

static json_t *change(struct client *client, const char *id, json_t *body, bool by_node,
                      GError **error)
{
    g_autofree char *path = route("reservations", id, NULL);
    g_autoptr(json_t) before = client_get(client, path, error);

    if (by_node)
        keep_node_count(body, before);
    return before && read_duration(body, "extend", json_get_int(before, "duration_s"), error)
               ? await_consent(
                     client,
                     client_send(client, "PATCH", path, json_incref(body), REPEAT_SAFE, error),
                     false, error)
               : NULL;
}

static bool check_usage(const json_t *body, GError **error)
{
    static const char *const fixed[] = {"start",  "repeat",  "until", "zone",
                                        "insist", "account", "key"};
    const bool changes = json_get_text(body, "change") != NULL;

    for (size_t i = 0; changes && i < G_N_ELEMENTS(fixed); i++)
        if (json_object_get(body, fixed[i]))
            return fail(error, ERR_USAGE, _("--%s cannot be changed; book anew"), fixed[i]);
    if (json_get_text(body, "extend") && (!changes || json_get_text(body, "duration")))
        return fail(error, ERR_USAGE, _("--extend needs --change, and excludes --duration"));
    if (changes)
        return json_object_size(body) > 1 || fail(error, ERR_USAGE, _("nothing is to be changed"));
    return ((json_object_get(body, "cpus") || json_object_get(body, "parts")) &&
            json_get_text(body, "start") && json_get_text(body, "duration")) ||
           fail(error, ERR_USAGE,
                _("a reservation needs --cpus or --part, --start and --duration"));
}

static void note_standing(const json_t *reservation)
{
    g_autofree char *parts = reservation_describe_parts(reservation);
    g_autofree char *start = view_time(reservation, "start"), *end = view_time(reservation, "end");
    const size_t windows = json_array_size(json_object_get(reservation, "windows"));

    print_note(_("reservation %s is %s: CPUs %s, from %s to %s"), json_get_text(reservation, "id"),
               json_get_text(reservation, "state"), parts ? parts : "-", start ? start : "-",
               end ? end : "-");
    if (windows > 1)
        print_note(_("it has %zu windows, %s"), windows, json_get_text(reservation, "repeat"));
    reservation_warn(reservation);
}

int reserve_run(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    g_autoptr(json_t) body = json_object();
    g_auto(GStrv) arguments = fields_parse(fields, command, argc, argv,
                                           (struct command_syntax){.json = &json}, body, error);

    const bool by_node = !json_object_get(body, "parts");

    if (!arguments || !check_usage(body, error) || !gather_parts(body, error) ||
        !read_duration(body, "duration", 0, error))
        return COMMAND_FAILED;
    g_autoptr(json_t) id = take(body, "change");
    owned(client) client = client_open(error);
    g_autoptr(json_t) reservation =
        !client ? NULL
        : id    ? change(client, json_string_value(id), body, by_node, error)
                : book(client, body, error);

    if (!reservation)
        return COMMAND_FAILED;
    note_standing(reservation);
    if (json)
        print_json(reservation);
    else if (!id)
        g_print("%s\n", json_get_text(reservation, "id"));
    return EXIT_DONE;
}

int unreserve_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct field options[] = {
        {"on", "except", FIELD_TEXTS, "DATE,...", N_("Only the windows of these days")}, {NULL}};
    bool json;
    g_autoptr(json_t) body = json_object();
    g_auto(GStrv) arguments =
        fields_parse(options, command, argc, argv,
                     (struct command_syntax){NULL, 1, 1, .json = &json}, body, error);
    owned(client) client = arguments ? client_open(error) : NULL;

    if (!client)
        return COMMAND_FAILED;
    g_autofree char *path = route("reservations", arguments[0], NULL);
    g_autoptr(json_t) reservation =
        json_object_size(body) > 0 ? change(client, arguments[0], body, false, error)
                                   : client_send(client, "DELETE", path, NULL, REPEAT_SAFE, error);

    if (!reservation)
        return COMMAND_FAILED;
    if (json)
        print_json(reservation);
    if (json_get_bool(reservation, "busy") || json_get_bool(reservation, "releasing"))
        print_note(
            _("the deletion is recorded, and takes effect as the scheduler and sites answer"));
    return EXIT_DONE;
}

/* One table says what settings there are, and how each is read. */
#include "common/tunables.h"

#include "common/http.h"
#include "common/text.h"
#include "common/units.h"

enum { WEIGHT_MAX = 1000000 };

enum value_type {
    TYPE_DURATION,
    TYPE_COUNT,
    TYPE_SIZE,
    TYPE_WEIGHT,
    TYPE_CHOICE,
    TYPE_WORD,
    TYPE_NAMES,
    TYPE_HOSTS,
    TYPE_ADDRESS
};

static const char *const order_names[] = {"fairshare", "fcfs", "priority", "shortest", NULL};
static const char *const placement_names[] = {"best_fit", "least_loaded", "round_robin", NULL};
static const char *const booker_names[] = {"everyone", "operators", NULL};

#define FIELD(name) offsetof(struct tunables, name)

static const struct definition {
    struct tunable tunable;
    size_t offset;
    enum value_type type;
    int min;
    const char *const *choices;
} definitions[] = {
    {{"accounting.currency", "", N_("What prices and budgets are in, such as EUR; only a label")},
     FIELD(accounting.currency),
     TYPE_WORD},
    {{"accounting.zone", "UTC", N_("The time zone of the days and months of usage and budgets")},
     FIELD(accounting.zone),
     TYPE_WORD,
     1},
    {{"anonymous.max_request_rate", "100",
      N_("How many requests one address may make in a second without signing in")},
     FIELD(anonymous_requests_per_s),
     TYPE_COUNT,
     1},
    {{"data.transfer_rate", "100M",
      N_("How much of a job's inputs reaches a site in a second, to weigh against a wait")},
     FIELD(transfer_mib_per_s),
     TYPE_SIZE},
    {{"fairshare.gpu_weight", "10", N_("How many CPUs a GPU counts as")},
     FIELD(gpu_weight),
     TYPE_WEIGHT},
    {{"fairshare.half_life", "7d", N_("After how long usage counts half")},
     FIELD(half_life_s),
     TYPE_DURATION,
     1},
    {{"fairshare.memory_weight", "0", N_("How many CPUs a GiB of memory counts as")},
     FIELD(memory_weight),
     TYPE_WEIGHT},
    {{"fairshare.size_bias", "30",
      N_("Between users, how many more times a large job's own cost counts against it")},
     FIELD(size_bias),
     TYPE_WEIGHT},
    {{"job.default_time", "1h",
      N_("The time limit of a job, if neither it nor its queue names one")},
     FIELD(default_time_s),
     TYPE_DURATION,
     1},
    {{"job.max_restarts", "5", N_("How often a job that is lost or evicted runs again")},
     FIELD(max_restarts),
     TYPE_COUNT},
    {{"notify.give_up_after", "1d", N_("How long after an event its notification is still tried")},
     FIELD(notify.give_up_after_s),
     TYPE_DURATION,
     1},
    {{"notify.mail_domains", "", N_("The domains that users may have mail sent to")},
     FIELD(notify.mail_domains),
     TYPE_HOSTS},
    {{"notify.mail_interval", "1m",
      N_("The pause after a mail to an address; it doubles with each recent one")},
     FIELD(notify.mail_interval_s),
     TYPE_DURATION,
     1},
    {{"notify.retry_pause", "30s",
      N_("The pause after a notification's first failure; it doubles up to an hour")},
     FIELD(notify.retry_pause_s),
     TYPE_DURATION,
     1},
    {{"notify.webhook_hosts", "", N_("The hosts at which users may have webhooks called")},
     FIELD(notify.webhook_hosts),
     TYPE_HOSTS},
    {{"notify.webhook_networks", "",
      N_("The networks that those hosts may be in, besides public ones")},
     FIELD(notify.webhook_networks),
     TYPE_HOSTS},
    {{"portal.url", "",
      N_("Where browsers reach the portal, if not at the federation's first URL")},
     FIELD(portal_url),
     TYPE_ADDRESS},
    {{"preempt.grace", "30s", N_("How long a victim has between its signal and its end")},
     FIELD(grace_s),
     TYPE_DURATION},
    {{"preempt.max_per_job", "3", N_("How often one job can be preempted")},
     FIELD(max_preemptions),
     TYPE_COUNT},
    {{"preempt.min_runtime", "1m", N_("How long a job runs before it can be preempted")},
     FIELD(min_runtime_s),
     TYPE_DURATION},
    {{"reservation.margin", "90s",
      N_("How much earlier a site's own reservation begins, since jobs overrun")},
     FIELD(margin_s),
     TYPE_DURATION},
    {{"reservation.max_ahead", "180d", N_("How far ahead a user's reservation may end")},
     FIELD(max_ahead_s),
     TYPE_DURATION,
     1},
    {{"reservation.timeout", "1m", N_("How long sites have to answer a booking")},
     FIELD(booking_timeout_s),
     TYPE_DURATION,
     1},
    {{"reservation.who", "everyone",
      N_("Who may book, unless set for the user: everyone or operators")},
     FIELD(bookers),
     TYPE_CHOICE,
     0,
     booker_names},
    {{"retention.audit", "400d", N_("How long the audit log's records are kept; 30d at least")},
     FIELD(retention.audit_s),
     TYPE_DURATION,
     30 * 24 * 3600},
    {{"retention.history", "180d",
      N_("How long after its end a job's history is kept, and at least as long as its results")},
     FIELD(retention.history_s),
     TYPE_DURATION,
     1},
    {{"retention.results", "30d",
      N_("How long after its end a job's results, inputs and script are kept")},
     FIELD(retention.results_s),
     TYPE_DURATION,
     1},
    {{"retention.uploads", "1d",
      N_("How long files are kept that were sent, and that no job has used")},
     FIELD(retention.uploads_s),
     TYPE_DURATION,
     1},
    {{"scheduler.ageing", "20h",
      N_("After how long among its account's four oldest a job goes first in its tier")},
     FIELD(ageing_s),
     TYPE_DURATION,
     1},
    {{"scheduler.order", "fairshare",
      N_("Which job goes first: fairshare, fcfs, priority or shortest")},
     FIELD(order),
     TYPE_CHOICE,
     0,
     order_names},
    {{"scheduler.placement", "best_fit",
      N_("Which site gets it: best_fit, least_loaded or round_robin")},
     FIELD(placement),
     TYPE_CHOICE,
     0,
     placement_names},
    {{"scheduler.plugins", "",
      N_("Further policies from the scheduler's plugin folder, separated by commas")},
     FIELD(plugins),
     TYPE_NAMES},
    {{"security.certificate_lifetime", "365d",
      N_("How long a new certificate is good; it renews itself after half of that")},
     FIELD(certificate_lifetime_s),
     TYPE_DURATION,
     1},
    {{"security.invitation_lifetime", "7d", N_("How long a new invitation is good")},
     FIELD(invitation_lifetime_s),
     TYPE_DURATION,
     1},
    {{"security.login_lifetime", "30d", N_("How long `grid login` with a provider is good")},
     FIELD(login_lifetime_s),
     TYPE_DURATION,
     1},
    {{"security.max_token_lifetime", "365d", N_("The longest that a new API token may be good")},
     FIELD(max_token_lifetime_s),
     TYPE_DURATION,
     1},
    {{"security.session_lifetime", "12h", N_("How long a new sign-in to the portal is good")},
     FIELD(session_lifetime_s),
     TYPE_DURATION,
     1},
    {{"site.start_patience", "2m",
      N_("How long a site that shows room has to start a job, before it counts as busy")},
     FIELD(start_patience_s),
     TYPE_DURATION,
     1},
    {{"site.timeout", "30s", N_("How long a site may be silent before it counts as unreachable")},
     FIELD(site_timeout_s),
     TYPE_DURATION,
     2},
    {{"user.max_connections", "1000",
      N_("How many connections a user may have to each API process")},
     FIELD(user_limits.connections),
     TYPE_COUNT,
     1},
    {{"user.max_request_rate", "10000",
      N_("How many requests a user may make in a second to each API process")},
     FIELD(user_limits.requests_per_s),
     TYPE_COUNT,
     1},
    {{"user.max_reserved_cpu_hours", "1000",
      N_("How much a user may have reserved and still ahead")},
     FIELD(max_booked_cpu_hours),
     TYPE_COUNT},
    {{"user.max_storage", "200G",
      N_("How much a user's inputs, scripts and results may take at the centre")},
     FIELD(user_limits.storage_mib),
     TYPE_SIZE},
    {{"user.max_waiting_jobs", "500000",
      N_("How many pending and held jobs a user may have; an array counts once")},
     FIELD(user_limits.waiting_jobs),
     TYPE_COUNT,
     1},
    {{"value.weight", "0",
      N_("How many more times the shares of a user of full value count; 0 turns user value off")},
     FIELD(value_weight),
     TYPE_WEIGHT},
    {{"value.window", "90d", N_("How far back a user's use and reliability are measured")},
     FIELD(value_window_s),
     TYPE_DURATION,
     1},
};

const struct tunable *tunable_at(size_t index)
{
    return index < G_N_ELEMENTS(definitions) ? &definitions[index].tunable : NULL;
}

const struct tunable *tunable_find(const char *key, GError **error)
{
    const char *keys[G_N_ELEMENTS(definitions) + 1] = {NULL};

    for (size_t i = 0; tunable_at(i); i++) {
        if (g_ascii_strcasecmp(tunable_at(i)->key, key) == 0)
            return tunable_at(i);
        keys[i] = tunable_at(i)->key;
    }
    error_set(error, ERR_NOT_FOUND, _("unknown setting \"%.100s\""), key);
    if (text_nearest(key, keys))
        error_hint(error, _("Did you mean \"%s\"?"), text_nearest(key, keys));
    else
        error_hint(error, _("\"grid admin get\" lists them."));
    return NULL;
}

static bool read_weight(const char *text, double *weight, GError **error)
{
    char *end;

    *weight = g_ascii_strtod(text, &end);
    return (g_ascii_isdigit(*text) && !*end && *weight <= WEIGHT_MAX) ||
           fail(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a number from 0 to %d"), text,
                WEIGHT_MAX);
}

static bool read_choice(const char *text, const char *const *choices, int *choice, GError **error)
{
    g_autofree char *lower = g_strdelimit(g_ascii_strdown(text, -1), "- ", '_');
    g_autofree char *list = g_strjoinv(", ", (char **)choices);

    *choice = enum_from_name(choices, lower);
    return *choice >= 0 ||
           fail(error, ERR_INVALID_INPUT, _("\"%.100s\" is not one of: %s"), text, list);
}

static bool read_names(const char *text, char *names, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);

    for (char **item = items; *item; item++)
        if (!text_check_name(g_strstrip(*item), error))
            return false;
    g_autofree char *joined = g_strjoinv(",", items);

    return g_strlcpy(names, joined, PLUGINS_MAX_BYTES + 1) <= PLUGINS_MAX_BYTES ||
           fail(error, ERR_TOO_LARGE, _("the list is longer than %d bytes"), PLUGINS_MAX_BYTES);
}

/* Every submit reads the settings, so the items are checked only when they are set. */
static bool read_hosts(const char *text, char *list, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_auto(GStrv) items = g_strsplit_set(lower, ";, \t", -1);
    g_autoptr(GString) joined = g_string_new(NULL);

    for (char **item = items; *item; item++)
        if (**item)
            g_string_append_printf(joined, joined->len ? ",%s" : "%s", *item);
    return g_strlcpy(list, joined->str, HOST_LIST_MAX_BYTES + 1) <= HOST_LIST_MAX_BYTES ||
           fail(error, ERR_TOO_LARGE, _("the list is longer than %d bytes"), HOST_LIST_MAX_BYTES);
}

static bool read_address(const char *text, char *address, GError **error)
{
    g_autoptr(GUri) uri = *text ? centre_url_parse(text, error) : NULL;

    if (*text && !uri)
        return false;
    return g_snprintf(address, ADDRESS_MAX_BYTES + 1, "%.*s",
                      (int)strlen(text) - g_str_has_suffix(text, "/"), text) <= ADDRESS_MAX_BYTES ||
           fail(error, ERR_TOO_LARGE, _("the URL is longer than %d bytes"), ADDRESS_MAX_BYTES);
}

static bool read_duration(const char *text, int64_t least_s, int64_t *seconds, GError **error)
{
    if (!parse_duration(text, seconds, error))
        return false;
    g_autofree char *least = *seconds < least_s ? format_duration(least_s) : NULL;

    return !least || fail(error, ERR_INVALID_INPUT, _("it must be at least %s"), least);
}

static bool read_value(const struct definition *definition, const char *text, void *field,
                       GError **error)
{
    switch (definition->type) {
    case TYPE_DURATION:
        return read_duration(text, definition->min, field, error);
    case TYPE_COUNT:
        return parse_integer(text, definition->min, INT32_MAX, field, error);
    case TYPE_SIZE:
        return parse_size(text, field, error) &&
               (*(int64_t *)field > 0 || fail(error, ERR_INVALID_INPUT, _("it must be above 0")));
    case TYPE_WEIGHT:
        return read_weight(text, field, error);
    case TYPE_CHOICE:
        return read_choice(text, definition->choices, field, error);
    case TYPE_WORD:
        return ((int)strlen(text) >= definition->min &&
                g_strlcpy(field, text, WORD_MAX_BYTES + 1) <= WORD_MAX_BYTES) ||
               fail(error, ERR_INVALID_INPUT, _("it must have from %d to %d bytes"),
                    definition->min, WORD_MAX_BYTES);
    case TYPE_NAMES:
        return read_names(text, field, error);
    case TYPE_HOSTS:
        return read_hosts(text, field, error);
    case TYPE_ADDRESS:
        return read_address(text, field, error);
    }
    return false;
}

bool tunables_set(struct tunables *tunables, const struct tunable *tunable, const char *value,
                  GError **error)
{
    const struct definition *definition = (const struct definition *)tunable;
    struct tunables changed = *tunables;

    if (!read_value(definition, value, G_STRUCT_MEMBER_P(&changed, definition->offset), error)) {
        g_prefix_error(error, _("cannot set %s: "), tunable->key);
        return false;
    }
    *tunables = changed;
    return true;
}

struct tunables tunables_initial(void)
{
    struct tunables tunables = {0};

    for (size_t i = 0; tunable_at(i); i++)
        tunables_set(&tunables, tunable_at(i), tunable_at(i)->initial, NULL);
    return tunables;
}

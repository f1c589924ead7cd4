/* Checking and converting what a job asks to have told. */
#include "common/notify.h"

#include "common/text.h"

#define LETTERS_AND_DIGITS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS

const char *const occasion_names[] = {"begin", "end", "fail", "timeout", "requeue", NULL};

unsigned occasions_of_end(enum job_state state)
{
    return OCCASION(END) | (state != JOB_COMPLETED ? OCCASION(FAIL) : 0) |
           (state == JOB_TIMEOUT ? OCCASION(TIMEOUT) : 0);
}

unsigned occasions_from_json(const json_t *names)
{
    unsigned occasions = 0;

    for (size_t i = 0; i < json_array_size(names); i++) {
        const int occasion =
            enum_from_name(occasion_names, json_string_value(json_array_get(names, i)));

        occasions |= occasion >= 0 ? 1U << occasion : 0;
    }
    return occasions;
}

/* Words of the `allowed` characters, with one dot between each two. */
static bool is_dotted(const char *text, const char *allowed)
{
    for (size_t length; (length = strspn(text, allowed)) > 0; text += length + 1)
        if (text[length] != '.')
            return text[length] == '\0';
    return false;
}

char *mail_address_parse(const char *text, GError **error)
{
    g_auto(GStrv) halves = g_strsplit(text, "@", 2);

    if (strlen(text) > MAIL_ADDRESS_MAX_BYTES || g_strv_length(halves) != 2 ||
        !is_dotted(halves[0], LETTERS_AND_DIGITS "_+='-") ||
        !is_dotted(halves[1], LETTERS_AND_DIGITS "-")) {
        g_autofree char *shown = text_abridge(text, 100);

        error_set(error, ERR_INVALID_INPUT,
                  _("\"%s\" is not a mail address, such as ada@example.org"), shown);
        return NULL;
    }
    g_autofree char *domain = g_ascii_strdown(halves[1], -1);

    return g_strconcat(halves[0], "@", domain, NULL);
}

bool notify_add_address(struct notify *notify, const char *text, GError **error)
{
    g_autofree char *address = mail_address_parse(text, error);
    const guint count = notify->addresses ? g_strv_length(notify->addresses) : 0;

    if (!address || names_have(notify->addresses, address))
        return address != NULL;
    if (count == NOTIFY_MAX_ADDRESSES)
        return fail(error, ERR_TOO_LARGE, _("a job can name at most %d mail addresses"),
                    NOTIFY_MAX_ADDRESSES);
    notify->addresses = g_renew(char *, notify->addresses, count + 2);
    notify->addresses[count] = g_steal_pointer(&address);
    notify->addresses[count + 1] = NULL;
    return true;
}

json_t *notify_to_json(const struct notify *notify)
{
    if (!notify->occasions)
        return json_null();
    json_t *names = json_array();

    for (enum occasion occasion = 0; occasion_names[occasion]; occasion++)
        if (notify->occasions & 1U << occasion)
            json_array_append_new(names, json_string(occasion_names[occasion]));
    return json_pack("{s:o, s:o*}", "on", names, "to",
                     names_empty(notify->addresses) ? NULL : json_from_strings(notify->addresses));
}

static void append_list(GString *text, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        g_string_append_printf(text, i ? ", %s" : "%s", json_string_value(json_array_get(list, i)));
}

char *notify_describe(const json_t *json)
{
    GString *text = g_string_new(NULL);

    append_list(text, json_object_get(json, "on"));
    if (json_object_get(json, "to")) {
        g_string_append(text, " (");
        append_list(text, json_object_get(json, "to"));
        g_string_append_c(text, ')');
    }
    return g_string_free(text, text->len == 0);
}

void notify_write(const struct notify *notify, json_t *spec)
{
    if (notify->occasions)
        json_object_set_new(spec, "notify", notify_to_json(notify));
}

static bool read_fields(const json_t *json, enum unknown_fields unknown, struct notify *notify,
                        GError **error)
{
    struct reader in = reader_begin(json, error);
    g_auto(GStrv) names = reader_strings(&in, "on", G_N_ELEMENTS(occasion_names), NAME_MAX_LENGTH);
    g_auto(GStrv) addresses =
        reader_strings(&in, "to", NOTIFY_MAX_ADDRESSES, MAIL_ADDRESS_MAX_BYTES);

    reader_require(&in, "on");
    for (char **name = names; *name && unknown == UNKNOWN_REFUSED; name++)
        if (!g_strv_contains(occasion_names, *name))
            reader_reject(&in, "on", _("may hold only begin, end, fail, timeout and requeue"));
    if (!reader_end(&in, unknown))
        return false;
    notify->occasions = occasions_from_json(json_object_get(json, "on"));
    for (char **address = addresses; *address; address++)
        if (!notify_add_address(notify, *address, error))
            return false;
    return true;
}

struct notify notify_read(struct reader *spec, enum unknown_fields unknown)
{
    const json_t *json = reader_object(spec, "notify");
    g_autoptr(GError) fault = NULL;
    struct notify notify = {0};

    if (json && !read_fields(json, unknown, &notify, &fault))
        reader_reject(spec, "notify", _("is not valid: %s"), fault->message);
    return notify;
}

/* OpenSSL writes both forms and reads neither. In the grid's, a slash separates only where an
 * attribute follows it, since a host's name is written CN=host/node1.example.org. */
#include "security/subject.h"

#include "common/autoptr.h"
#include "security/pem.h"

#include <openssl/err.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_NAME, X509_NAME_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ASN1_OBJECT, ASN1_OBJECT_free)

#define ATTRIBUTE_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "."

char *subject_format(const X509_NAME *name)
{
    g_autoptr(BIO) stream = BIO_new(BIO_s_mem());

    X509_NAME_print_ex(stream, name, 0, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
    g_autofree char *text = stream_text(stream);

    return g_utf8_make_valid(text, -1);
}

bool subject_matches(const X509_NAME *name, const char *pattern)
{
    char *line = X509_NAME_oneline(name, NULL, 0);
    g_autofree char *text = g_ascii_strdown(line ? line : "", -1);
    g_autofree char *lower = g_ascii_strdown(pattern, -1);

    OPENSSL_free(line);
    return g_pattern_match_simple(lower, text);
}

/* The attribute that `text` begins with, before an equals sign; or NULL. */
static ASN1_OBJECT *attribute_at(const char *text)
{
    static const char *const spellings[][2] = {
        {"e", "emailAddress"}, {"email", "emailAddress"},        {"emailaddress", "emailAddress"},
        {"userid", "UID"},     {"serialnumber", "serialNumber"},
    };
    const size_t length = strspn(text, ATTRIBUTE_CHARACTERS);
    g_autofree char *given = g_strndup(text, length);
    g_autofree char *upper = g_ascii_strup(given, -1);

    if (length == 0 || text[length] != '=')
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (g_ascii_strcasecmp(given, spellings[i][0]) == 0)
            return OBJ_txt2obj(spellings[i][1], false);
    ASN1_OBJECT *attribute = OBJ_txt2obj(OBJ_sn2nid(upper) != NID_undef ? upper : given, false);

    ERR_clear_error();
    return attribute;
}

static bool ends_value(const char *at, bool slashes)
{
    const bool separates = *at == (slashes ? '/' : ',') || *at == '+';
    g_autoptr(ASN1_OBJECT) next = separates && slashes ? attribute_at(at + 1) : NULL;

    return !*at || (separates && (next || !slashes));
}

/* Returns where it ends. A byte is written \xC3 in the grid's form, and \C3 in the other. */
static const char *read_value(const char *at, bool slashes, GString *value)
{
    for (; !ends_value(at, slashes); at++) {
        const char *hex = at + 1 + (slashes && at[1] == 'x');

        if (*at != '\\' || !at[1]) {
            g_string_append_c(value, *at);
        } else if (slashes == (at[1] == 'x') && g_ascii_isxdigit(hex[0]) &&
                   g_ascii_isxdigit(hex[1])) {
            g_string_append_c(
                value, (char)(g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1])));
            at = hex + 1;
        } else {
            g_string_append_c(value, *++at);
        }
    }
    return at;
}

struct component {
    ASN1_OBJECT *attribute;
    GString *value;
    bool joined; /* to the one before it in the text, by a plus */
};

static void component_clear(void *data)
{
    struct component *component = data;

    ASN1_OBJECT_free(component->attribute);
    g_string_free(component->value, TRUE);
}

static bool read_components(const char *text, bool slashes, GArray *components)
{
    for (const char *at = text + slashes;; at++) {
        const bool joined = at > text && at[-1] == '+';

        at += slashes ? 0 : strspn(at, " ");
        struct component component = {attribute_at(at), g_string_new(NULL), joined};

        g_array_append_val(components, component);
        if (!component.attribute)
            return false;
        at = read_value(strchr(at, '=') + 1, slashes, component.value);
        if (component.value->len == 0 ||
            !g_utf8_validate(component.value->str, (gssize)component.value->len, NULL))
            return false;
        if (!*at)
            return true;
    }
}

char *subject_normalise(const char *text, GError **error)
{
    g_autofree char *copy = g_strstrip(g_strdup(text));
    const char *bare = copy + (g_str_has_prefix(copy, "subject=") ? strlen("subject=") : 0);
    const bool slashes = *bare == '/';
    g_autoptr(GArray) parts = owning_array_new(sizeof(struct component), component_clear);
    g_autoptr(X509_NAME) name = X509_NAME_new();

    if (!read_components(bare, slashes, parts)) {
        error_set(error, ERR_INVALID_INPUT, _("\"%.200s\" is not a certificate's subject"), text);
        error_hint(error, _("Write /DC=org/CN=Ada or CN=Ada,DC=org, as `openssl x509 -noout "
                            "-subject -nameopt RFC2253` prints it."));
        return NULL;
    }
    /* RFC 2253 writes the last component first. */
    for (size_t i = 0; i < parts->len; i++) {
        const struct component *part =
            &g_array_index(parts, struct component, slashes ? i : parts->len - 1 - i);
        const bool joined = i > 0 && (slashes ? part : part + 1)->joined;

        X509_NAME_add_entry_by_OBJ(name, part->attribute, V_ASN1_UTF8STRING,
                                   (const unsigned char *)part->value->str, (int)part->value->len,
                                   -1, joined ? -1 : 0);
    }
    return subject_format(name);
}

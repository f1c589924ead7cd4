/* Escaping, normalising, comparing and hashing text. */
#include "common/text.h"

#include "common/tree.h"
#include "common/units.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <unistd.h>

enum { COMPARED_MAX = 64 };

/* Besides control characters, those that make a terminal show text in another order. */
static bool is_unsafe(gunichar c)
{
    return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

char *text_printable(const char *text)
{
    GString *shown = g_string_new(NULL);

    while (*text) {
        const gunichar c = g_utf8_get_char_validated(text, -1);
        const char *next = g_unichar_validate(c) ? g_utf8_next_char(text) : text + 1;

        if (c == '\n' || c == '\t')
            g_string_append(shown, c == '\n' ? "\\n" : "\\t");
        else if (g_unichar_validate(c) && !is_unsafe(c))
            g_string_append_len(shown, text, next - text);
        else
            for (const char *byte = text; byte < next; byte++)
                g_string_append_printf(shown, "\\x%02x", (unsigned char)*byte);
        text = next;
    }
    return g_string_free(shown, FALSE);
}

static bool is_inside_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

char *text_abridge(const char *text, size_t most)
{
    const size_t length = strlen(text), half = (most - strlen("...")) / 2;

    if (length <= most)
        return g_strdup(text);
    const char *cut = text + half, *rest = text + length - half;

    while (cut > text && is_inside_character(*cut))
        cut--;
    while (is_inside_character(*rest))
        rest++;
    return g_strdup_printf("%.*s...%s", (int)(cut - text), text, rest);
}

void text_normalise(GString *text)
{
    size_t kept = 0;

    for (size_t i = g_str_has_prefix(text->str, "\xef\xbb\xbf") ? 3 : 0; i < text->len; i++)
        if (text->str[i] != '\r' || text->str[i + 1] != '\n')
            text->str[kept++] = text->str[i];
    g_string_truncate(text, kept);
}

static bool read_up_to(int fd, size_t limit, GString *text)
{
    char block[64 * 1024];

    while (text->len <= limit) {
        const ssize_t size = TEMP_FAILURE_RETRY(read(fd, block, sizeof block));

        if (size <= 0)
            return size == 0;
        g_string_append_len(text, block, size);
    }
    return true;
}

bool text_accept(const char *path, GString *text, GError **error)
{
    if (g_str_has_prefix(text->str, "\xff\xfe") || g_str_has_prefix(text->str, "\xfe\xff")) {
        error_set(error, ERR_INVALID_INPUT, _("\"%s\" is saved as UTF-16"), path);
        error_hint(error, _("Save it as UTF-8."));
        return false;
    }
    text_normalise(text);
    return true;
}

GString *text_read_file(const char *path, size_t limit, GError **error)
{
    auto_fd fd = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) text = g_string_new(NULL);

    if (fd < 0 || !read_up_to(fd, limit, text)) {
        error_set_errno(error, _("cannot read \"%s\""), path);
        return NULL;
    }
    if (text->len > limit) {
        g_autofree char *most = format_bytes((int64_t)limit);

        error_set(error, ERR_TOO_LARGE, _("\"%s\" is larger than the limit of %s"), path, most);
        return NULL;
    }
    return text_accept(path, text, error) ? g_steal_pointer(&text) : NULL;
}

/* Insertions, deletions, changes and swaps of neighbours, whatever the case. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t rows = strnlen(a, COMPARED_MAX), columns = strnlen(b, COMPARED_MAX);
    size_t cost[COMPARED_MAX + 1][COMPARED_MAX + 1] = {{0}};

    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const bool differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);

            cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[rows][columns];
}

const char *text_nearest(const char *word, const char *const *choices)
{
    const size_t tolerated = strlen(word) <= 4 ? 1 : 2;
    const char *nearest = NULL;
    size_t least = tolerated + 1;

    for (; *choices; choices++) {
        size_t distance = edit_distance(word, *choices);

        if (strlen(word) >= 3 && g_str_has_prefix(*choices, word))
            distance = MIN(distance, tolerated);
        if (distance < least) {
            least = distance;
            nearest = *choices;
        }
    }
    return nearest;
}

bool text_check_name(const char *name, GError **error)
{
    const size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-@");

    if (g_ascii_isalnum(name[0]) && name[length] == '\0' && length <= NAME_MAX_LENGTH)
        return true;
    error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a valid name"), name);
    error_hint(error,
               _("Use up to %d letters, digits and . _ - @, and begin with a letter or digit."),
               NAME_MAX_LENGTH);
    return false;
}

bool text_is_hex(const char *text, size_t length)
{
    return text && strspn(text, "0123456789abcdef") == length && text[length] == '\0';
}

char *text_hex(const unsigned char *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char *hex = g_malloc0(2 * size + 1);

    for (size_t i = 0; i < size; i++) {
        hex[2 * i] = digits[bytes[i] >> 4];
        hex[2 * i + 1] = digits[bytes[i] & 15];
    }
    return hex;
}

char *text_random_hex(size_t bytes)
{
    g_autofree unsigned char *random = g_malloc(bytes);

    if (RAND_bytes(random, (int)bytes) != 1)
        g_error("the random number generator failed");
    return text_hex(random, bytes);
}

char *text_sha256(const void *data, size_t size)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];

    return text_hex(SHA256(data, size, digest), sizeof digest);
}

bool names_empty(char *const *names)
{
    return !names || !names[0];
}

bool names_have(char *const *names, const char *name)
{
    return names && name && g_strv_contains((const char *const *)names, name);
}

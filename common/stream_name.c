/* Slurm's file name patterns. */
#include "common/stream_name.h"

enum { MAX_WIDTH = 10 };

/* What each manager writes for the index of a job that is no array. */
static const char *const no_element[] = {[DIALECT_NONE] = "4294967294",
                                         [DIALECT_SLURM] = "4294967294",
                                         [DIALECT_PBS] = "",
                                         [DIALECT_LSF] = "0",
                                         [DIALECT_SGE] = "undefined"};

static char *value_of(char letter, const struct stream_facts *facts)
{
    const char *element = strchr(facts->id, '_');

    switch (letter) {
    case 'j':
    case 'J':
        return g_strdup(facts->id);
    case 'A':
        return g_strndup(facts->id, strcspn(facts->id, "_"));
    case 'a':
        return g_strdup(element ? element + 1 : no_element[facts->dialect]);
    case '.':
    case '-':
        if (facts->dialect == DIALECT_NONE || facts->dialect == DIALECT_SLURM)
            return NULL;
        return element ? g_strdup_printf("%c%s", letter, element + 1) : g_strdup("");
    case 'n':
    case 't':
        return g_strdup("0");
    case 's':
        return g_strdup("batch");
    case 'N':
        return g_strdup(facts->node);
    case 'u':
        return g_strdup(facts->user);
    case 'x':
        return g_strdup(facts->name);
    default:
        return NULL;
    }
}

char *stream_name_expand(const char *pattern, const struct stream_facts *facts)
{
    GString *name = g_string_new(NULL);
    bool literal = strchr(pattern, '\\');

    for (const char *at = pattern; *at; at++) {
        if (*at == '\\')
            continue;
        if (literal || *at != '%' || at[1] == '%') {
            g_string_append_c(name, *at);
            at += !literal && *at == '%';
            continue;
        }

        const char *letter = at + 1 + strspn(at + 1, "0123456789");
        g_autofree char *value = value_of(*letter, facts);
        if (!value) {
            g_string_append_c(name, *at);
            continue;
        }

        guint64 width = strchr("jJAant", *letter) ? g_ascii_strtoull(at + 1, NULL, 10) : 0;
        for (size_t length = strlen(value); length < MIN(width, MAX_WIDTH); length++)
            g_string_append_c(name, '0');
        g_string_append(name, g_strdelimit(value, "/", '_'));
        at = letter;
    }
    return g_string_free(name, false);
}

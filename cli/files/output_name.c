/* Slurm's file name patterns. */
#include "cli/files/output_name.h"

#include "common/job.h"

enum { MAX_WIDTH = 10 };

/* What Slurm writes for %a outside an array. */
static const char no_element[] = "4294967294";

static char *first_node(const json_t *job)
{
    const json_t *attempts = json_object_get(job, "attempts");
    const json_t *last = json_array_get(attempts, json_array_size(attempts) - 1);
    const char *nodes = json_get_text(last, "nodes");
    GString *name = g_string_new(NULL);
    bool in_range = false;

    /* The first of "a,b" or of "n[01-04,07]". */
    for (; nodes && *nodes && !strchr(in_range ? ",-]" : ",", *nodes); nodes++) {
        if (*nodes == '[')
            in_range = true;
        else
            g_string_append_c(name, *nodes);
    }
    if (name->len == 0)
        g_string_assign(name, "node");
    return g_string_free(name, false);
}

static char *value_of(char letter, const json_t *job)
{
    const char *id = json_get_text(job, "id");
    const char *element = strchr(id, '_');

    switch (letter) {
    case 'j':
    case 'J':
        return g_strdup(id);
    case 'A':
        return g_strndup(id, strcspn(id, "_"));
    case 'a':
        return g_strdup(element ? element + 1 : no_element);
    case 'n':
    case 't':
        return g_strdup("0");
    case 's':
        return g_strdup("batch");
    case 'N':
        return first_node(job);
    case 'u':
        return g_strdup(json_get_text(job, "user"));
    case 'x':
        return g_strdup(json_get_text(job, "name"));
    default:
        return NULL;
    }
}

char *output_name_expand(const char *pattern, const json_t *job)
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
        g_autofree char *value = value_of(*letter, job);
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

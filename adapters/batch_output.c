/* Reading what a batch manager's commands print. */
#include "adapters/batch_output.h"

#include "common/text.h"

#define NAME_PREFIX "grid-"

enum { QUOTE_MAX_BYTES = 200 };

char *batch_job_name(const char *token)
{
    return g_strconcat(NAME_PREFIX, token, NULL);
}

const char *batch_name_token(const char *name)
{
    if (!g_str_has_prefix(name, NAME_PREFIX))
        return NULL;
    name += strlen(NAME_PREFIX);
    return text_is_hex(name, TOKEN_LENGTH) ? name : NULL;
}

const char *batch_job_token(const char *name, const char *folder, const char *spool)
{
    size_t length = strlen(spool);

    if (g_str_has_prefix(folder, spool) && folder[length] == '/' &&
        text_is_hex(folder + length + 1, TOKEN_LENGTH))
        return folder + length + 1;
    return batch_name_token(name);
}

bool batch_misread(const char *text, GError **error)
{
    return fail(error, ERR_PROGRAM, _("could not understand the manager's line \"%.*s\""),
                QUOTE_MAX_BYTES, text);
}

char *batch_separator(void)
{
    g_autofree char *random = text_random_hex(6);

    return g_strconcat("|", random, "|", NULL);
}

static bool refuse_row(char *const *fields, GError **error)
{
    g_autofree char *row = g_strjoinv("|", (char **)fields);

    return batch_misread(row, error);
}

bool batch_read_rows(char *text, const char *separator, size_t count, row_reader reader,
                     void *context, GError **error)
{
    g_autofree char **fields = g_new0(char *, count + 1);
    size_t length = strlen(separator);

    while (*text) {
        for (size_t i = 0; i < count; i++) {
            char *end = strstr(text, separator);
            fields[i] = text;
            fields[i + 1] = NULL;
            if (!end)
                return refuse_row(fields, error);
            *end = '\0';
            text = end + length;
        }
        if (*text++ != '\n' || !reader(fields, context))
            return refuse_row(fields, error);
    }
    return true;
}

bool batch_number(const char *text, int64_t *value)
{
    return text && g_ascii_string_to_signed(text, 10, 0, INT64_C(1) << 40, value, NULL);
}

int64_t batch_seconds(const char *text)
{
    static const int64_t units[] = {1, 60, 3600, 86400};
    g_auto(GStrv) parts = g_strsplit_set(text, "-:", G_N_ELEMENTS(units));
    size_t count = g_strv_length(parts);
    int64_t seconds = 0;

    for (size_t i = 0; i < count; i++) {
        int64_t value;
        if (!batch_number(parts[count - 1 - i], &value))
            return 0;
        seconds += value * units[i];
    }
    return seconds;
}

int64_t batch_month_time(const char *text, int64_t now)
{
    static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    g_auto(GStrv) parts =
        g_regex_split_simple("^([A-Z][a-z]{2}) +(\\d\\d?) (\\d\\d):(\\d\\d):?(\\d{0,2}) ?(\\d{4}|)",
                             text, G_REGEX_RAW, 0);
    const char *month = g_strv_length(parts) > 6 ? strstr(months, parts[1]) : NULL;
    g_autoptr(GDateTime) from = g_date_time_new_from_unix_utc(now / 1000 - 30L * 86400);
    int at[5] = {0}; /* day, hour, minute, second, year */

    for (size_t i = 0; month && i < G_N_ELEMENTS(at); i++)
        at[i] = (int)g_ascii_strtoll(parts[i + 2], NULL, 10);
    for (int later = 0; month && later < 2; later++) {
        g_autoptr(GDateTime) time =
            g_date_time_new_utc(at[4] ? at[4] : g_date_time_get_year(from) + later,
                                (int)(month - months) / 3 + 1, at[0], at[1], at[2], at[3]);
        if (time && (at[4] || g_date_time_compare(time, from) > 0))
            return g_date_time_to_unix(time) * 1000;
    }
    return 0;
}

char *batch_find(const char *pattern, const char *text)
{
    /* By default 0x85 ends a line too, and it is part of many letters in UTF-8. */
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_NEWLINE_ANYCRLF, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

int64_t batch_find_number(const char *pattern, const char *text)
{
    g_autofree char *digits = batch_find(pattern, text);
    int64_t value;

    return batch_number(digits, &value) ? value : 0;
}

bool batch_mentions(const char *text, const char *const *phrases)
{
    for (; phrases && *phrases; phrases++)
        if (strstr(text, *phrases))
            return true;
    return false;
}

bool batch_listed(const char *list, const char *word)
{
    size_t length = strlen(word);

    for (;; list++) {
        size_t span = strcspn(list, ",");
        if (span == length && strncmp(list, word, length) == 0)
            return true;
        list += span;
        if (!*list)
            return false;
    }
}

enum submit_result batch_judge(const struct submit_replies *replies, const char *complaint)
{
    if (batch_mentions(complaint, replies->deferrals))
        return SUBMIT_DEFERRED;
    return batch_mentions(complaint, replies->refusals) ? SUBMIT_REFUSED : SUBMIT_FAILED;
}

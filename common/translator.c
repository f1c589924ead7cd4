/* A text can often be read in several ways: `cannot read a: Permission denied` is one message about
 * an odd file, or two that are joined by the format "%s: %s". The reading that leaves the least
 * unexplained wins. Quoted text and numbers count as explained, and nothing is split inside quotes.
 * portal/translator.js does the same, and one test holds both to the same answers. */
#include "common/translator.h"

#include "common/pattern.h"

enum {
    MAX_STEPS = 20000,
    MAX_DEPTH = 40,
    BYTE_COST = 64,  /* of an unexplained byte; each format that is used costs 1 */
    FEW_LETTERS = 5, /* a format with fewer, such as "%s is %s", fits much that it did not make */
};

struct translator {
    const struct phrasebook *book;
    const char *full_stop;
    guint32 *alphabets; /* of each phrase, to rule out most at a glance */
};

/* A phrase whose words all occur in the text. */
struct rule {
    struct pattern english;
    struct pattern translation;
    size_t letters; /* none in a joint, such as "%s; %s" */
    size_t order;
    enum piece_kind kinds[PATTERN_MAX_ARGUMENTS]; /* as the translation takes each argument */
};

struct span {
    size_t start;
    size_t end;
};

struct reading {
    size_t cost;
    char *translation; /* NULL if no format fits */
};

struct search {
    const char *text;
    size_t length;
    bool *quoted; /* for each offset */
    GArray *rules;
    GHashTable *readings; /* by span */
    int steps;
    int depth;
};

/* One rule being laid over one span. */
struct trial {
    const struct rule *rule;
    struct span whole;
    struct span spans[PATTERN_MAX_PIECES];
    struct reading *best;
};

static guint32 alphabet_of(const char *text, size_t length)
{
    guint32 alphabet = 0;

    for (size_t i = 0; i < length; i++)
        if (g_ascii_isalpha(text[i]))
            alphabet |= 1U << (text[i] & 31);
    return alphabet;
}

struct translator *translator_new(const struct phrasebook *book)
{
    size_t count;
    const struct phrase *phrases = phrasebook_phrases(book, &count);
    const char *sentence = phrasebook_find(book, "%s.");
    struct translator *translator = g_new(struct translator, 1);

    *translator = (struct translator){book, ".", g_new0(guint32, count)};
    if (sentence && g_str_has_prefix(sentence, "%+s"))
        translator->full_stop = sentence + strlen("%+s");
    for (size_t i = 0; i < count; i++) {
        struct pattern pattern;

        pattern_parse(&pattern, phrases[i].english, strlen(phrases[i].english), FRAGMENT_NONE);
        for (size_t p = 0; p < pattern.count; p++)
            translator->alphabets[i] |=
                alphabet_of(pattern.pieces[p].words, pattern.pieces[p].length);
    }
    return translator;
}

void translator_free(struct translator *translator)
{
    if (translator)
        g_free(translator->alphabets);
    g_free(translator);
}

/* A sentence loses its full stop, which the joints "%s." and "%s. %s" bring back. So a reason is
 * also found where it was made into a sentence, and sentences where they were strung together. */
static bool make_rule(const struct translator *translator, const struct phrase *phrase,
                      const char *text, struct rule *rule)
{
    const enum fragment fragment = fragment_of(phrase->english);
    const bool sentence = g_str_has_suffix(phrase->english, ".") &&
                          g_str_has_suffix(phrase->translation, translator->full_stop) &&
                          !g_str_equal(phrase->english, "%s.");

    if (!pattern_parse(&rule->english, phrase->english, strlen(phrase->english) - sentence,
                       fragment))
        return false;
    rule->letters = 0;
    for (size_t i = 0; i < rule->english.count; i++) {
        const struct piece *piece = &rule->english.pieces[i];

        if (piece->length > 1 && !memmem(text, strlen(text), piece->words + 1, piece->length - 1))
            return false;
        for (size_t at = 0; at < piece->length; at++)
            rule->letters += g_ascii_isalpha(piece->words[at]);
    }
    if (!pattern_parse(&rule->translation, phrase->translation,
                       strlen(phrase->translation) - (sentence ? strlen(translator->full_stop) : 0),
                       fragment))
        return false;
    memset(rule->kinds, 0, sizeof rule->kinds);
    for (size_t i = 0; i < rule->translation.count; i++)
        if (rule->translation.pieces[i].kind != PIECE_WORDS)
            rule->kinds[rule->translation.pieces[i].argument] = rule->translation.pieces[i].kind;
    return true;
}

static int wordiest_first(const void *one, const void *other)
{
    const struct rule *a = one, *b = other;

    if (a->letters != b->letters)
        return a->letters > b->letters ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

static GArray *find_rules(const struct translator *translator, const char *text)
{
    size_t count;
    const struct phrase *phrases = phrasebook_phrases(translator->book, &count);
    const guint32 alphabet = alphabet_of(text, strlen(text));
    GArray *rules = g_array_new(FALSE, FALSE, sizeof(struct rule));
    struct rule rule;

    for (rule.order = 0; rule.order < count; rule.order++)
        if (!(translator->alphabets[rule.order] & ~alphabet) &&
            make_rule(translator, &phrases[rule.order], text, &rule))
            g_array_append_val(rules, rule);
    g_array_sort(rules, wordiest_first);
    return rules;
}

static const struct reading *read_span(struct search *search, struct span span);

static bool span_has(const struct search *search, struct span span, char byte)
{
    return memchr(search->text + span.start, byte, span.end - span.start);
}

static bool follows(const struct trial *trial, size_t index, const char *words)
{
    const struct piece *before = index > 0 ? &trial->rule->english.pieces[index - 1] : NULL;
    const size_t length = strlen(words);

    return before && before->length >= length &&
           memcmp(before->words + before->length - length, words, length) == 0;
}

/* What an argument leaves unexplained, or -1 if it cannot be one. `inner` gets its translation. */
static long weigh_argument(struct search *search, const struct trial *trial, size_t index,
                           const char **inner)
{
    const struct rule *rule = trial->rule;
    const struct span span = trial->spans[index];
    const long bytes = (long)(span.end - span.start) * BYTE_COST;
    const bool spaced = span_has(search, span, ' ');
    const enum piece_kind kind = rule->kinds[rule->english.pieces[index].argument];

    if (follows(trial, index, "\"") && search->text[span.end] == '"')
        return span_has(search, span, '"') ? bytes : 0;
    if (search->quoted[span.start] || search->quoted[span.end])
        return rule->letters && !span_has(search, span, '"') ? 0 : -1;
    if (kind == PIECE_MESSAGE || (kind == PIECE_PHRASE && spaced)) {
        const struct reading *reading = read_span(search, span);

        *inner = reading->translation;
        if (*inner)
            return (long)reading->cost;
    }
    if (!rule->letters || !bytes)
        return bytes;
    /* "completed," is no name that "%s failed" could have been given. */
    if (strchr(",;:", search->text[span.end - 1]) && search->text[span.end] == ' ')
        return -1;
    if (spaced && rule->letters < FEW_LETTERS && !follows(trial, index, ": "))
        return -1;
    /* What stands first and has a colon is more likely a prefix and a name than one name. */
    return bytes + (index == 0 && span_has(search, span, ':') ? BYTE_COST : 0);
}

static char *fill(const struct search *search, const struct trial *trial, const char *const *inner)
{
    const struct rule *rule = trial->rule;
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < rule->translation.count; i++) {
        const struct piece *piece = &rule->translation.pieces[i];
        size_t from = 0;

        if (piece->kind == PIECE_WORDS) {
            g_string_append_len(text, piece->words, (gssize)piece->length);
            continue;
        }
        while (from < rule->english.count &&
               (rule->english.pieces[from].kind == PIECE_WORDS ||
                rule->english.pieces[from].argument != piece->argument))
            from++;
        if (from < rule->english.count && inner[from])
            g_string_append(text, inner[from]);
        else if (from < rule->english.count)
            g_string_append_len(text, search->text + trial->spans[from].start,
                                (gssize)(trial->spans[from].end - trial->spans[from].start));
    }
    return g_string_free(text, FALSE);
}

/* Keeps the trial, all of whose pieces have their spans, if it is the best so far. A joint wins a
 * tie, since whole messages are what gets joined. */
static void judge(struct search *search, const struct trial *trial)
{
    const struct rule *rule = trial->rule;
    const char *inner[PATTERN_MAX_PIECES] = {NULL};
    bool translated = rule->letters > 0;
    const size_t most = trial->best->cost - (rule->letters > 0);
    size_t cost = 1;

    for (size_t i = 0; i < rule->english.count && cost <= most; i++) {
        const struct piece *piece = &rule->english.pieces[i];
        long part = 0;

        if (piece->kind == PIECE_WORDS && !rule->letters && span_has(search, trial->spans[i], ' '))
            part = (long)piece->length * BYTE_COST; /* or lists would be cut up for nothing */
        else if (piece->kind == PIECE_WORDS)
            part = piece->words[0] != search->text[trial->spans[i].start];
        else if (piece->kind != PIECE_NUMBER)
            part = weigh_argument(search, trial, i, &inner[i]);
        if (part < 0)
            return;
        cost += (size_t)part;
        translated |= inner[i] != NULL;
    }
    if (translated && cost <= most) {
        g_free(trial->best->translation);
        *trial->best = (struct reading){cost, fill(search, trial, inner)};
    }
}

/* A text may begin with a capital where the format does not. */
static bool has_words(const struct search *search, const struct trial *trial, size_t at,
                      const struct piece *piece)
{
    const char *text = search->text + at;

    return piece->length <= trial->whole.end - at &&
           (*text == *piece->words ||
            (at == trial->whole.start && g_ascii_tolower(*text) == *piece->words)) &&
           memcmp(text + 1, piece->words + 1, piece->length - 1) == 0;
}

static size_t number_end(const struct search *search, size_t at, size_t end)
{
    const char *text = search->text;
    size_t next = at + (text[at] == '-');
    const size_t first = next;

    while (next < end && (g_ascii_isdigit(text[next]) ||
                          (next > first && text[next] == '.' && g_ascii_isdigit(text[next + 1]))))
        next++;
    return next > first ? next : at;
}

/* Tries every way to lay the pieces from `index` on over the text from `at` on. */
static void lay(struct search *search, struct trial *trial, size_t index, size_t at)
{
    const struct pattern *pattern = &trial->rule->english;
    const size_t end = trial->whole.end;

    if (index == pattern->count) {
        if (at == end && search->steps++ < MAX_STEPS)
            judge(search, trial);
        return;
    }
    const struct piece *piece = &pattern->pieces[index];
    size_t least = at, most = end;

    if (piece->kind == PIECE_WORDS) {
        if (!has_words(search, trial, at, piece) || (index > 0 && search->steps++ >= MAX_STEPS))
            return;
        least = most = at + piece->length;
    } else if (piece->kind == PIECE_NUMBER) {
        least = most = number_end(search, at, end);
        if (most == at)
            return;
    } else if (index > 0 && piece[-1].kind != PIECE_WORDS && piece[-1].kind != PIECE_NUMBER) {
        most = at; /* of "%s%s" the first takes all */
    } else if (index + 1 == pattern->count) {
        least = end;
    }
    for (size_t next = least; next <= most && search->steps < MAX_STEPS; next++) {
        trial->spans[index] = (struct span){at, next};
        lay(search, trial, index + 1, next);
    }
}

static void reading_free(void *reading)
{
    g_free(((struct reading *)reading)->translation);
    g_free(reading);
}

static const struct reading *read_span(struct search *search, struct span span)
{
    void *key = GSIZE_TO_POINTER(span.start * (search->length + 1) + span.end);
    struct reading *best = g_hash_table_lookup(search->readings, key);

    if (best)
        return best;
    best = g_new(struct reading, 1);
    *best = (struct reading){.cost = G_MAXSIZE};
    g_hash_table_insert(search->readings, key, best);
    search->depth++;
    for (guint i = 0; i < search->rules->len && search->depth <= MAX_DEPTH; i++) {
        struct trial trial = {&g_array_index(search->rules, struct rule, i), span, .best = best};

        lay(search, &trial, 0, span.start);
    }
    search->depth--;
    return best;
}

/* Where quotes do not pair off, none is taken for one. */
static bool *find_quoted(const char *text, size_t length)
{
    bool *quoted = g_new0(bool, length + 1);

    for (size_t i = 0; i < length; i++)
        quoted[i + 1] = quoted[i] != (text[i] == '"');
    if (quoted[length])
        memset(quoted, 0, length + 1);
    return quoted;
}

char *translator_translate(const struct translator *translator, const char *text)
{
    const char *exact = strchr(text, '%') ? NULL : phrasebook_find(translator->book, text);

    if (exact)
        return g_strdup(exact);
    const size_t length = strlen(text);
    g_autofree bool *quoted = find_quoted(text, length);
    g_autoptr(GArray) rules = find_rules(translator, text);
    g_autoptr(GHashTable) readings = g_hash_table_new_full(NULL, NULL, NULL, reading_free);
    struct search search = {text, length, quoted, rules, readings};
    const struct reading *reading = read_span(&search, (struct span){0, length});

    return g_strdup(reading->translation ? reading->translation : text);
}

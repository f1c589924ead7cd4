/* The table of options, and the two ways of filling them in. */
#include "cli/submit/options.h"

#include "cli/submit/overrides.h"

enum option_kind { KIND_FLAG, KIND_SINGLE, KIND_LIST };

enum { FOR_BOTH = FOR_SUBMIT | FOR_MODIFY };

struct option_info {
    const char *name;
    const char *field; /* in a batch */
    enum option_kind kind;
    unsigned uses;
    const char *placeholder;
    const char *help;
    override *apply; /* NULL: the caller looks at it */
};

/* In the order in which they are applied. */
static const struct option_info table[OPT_COUNT] = {
    [OPT_NAME] = {"name", "name", KIND_SINGLE, FOR_BOTH, "TEXT", N_("The job's name"),
                  override_name},
    [OPT_CPUS] = {"cpus", "cpus", KIND_SINGLE, FOR_BOTH, "N", N_("CPUs on one node"),
                  override_cpus},
    [OPT_NODES] = {"nodes", "nodes", KIND_SINGLE, FOR_BOTH, "N", N_("That many such nodes"),
                   override_nodes},
    [OPT_MEM] = {"mem", "mem", KIND_SINGLE, FOR_BOTH, "SIZE",
                 N_("Memory for each node, such as 4G"), override_memory},
    [OPT_GPUS] = {"gpus", "gpus", KIND_SINGLE, FOR_BOTH, "N", N_("GPUs for each node"),
                  override_gpus},
    [OPT_TIME] = {"time", "time", KIND_SINGLE, FOR_BOTH, "DURATION",
                  N_("Time limit, such as 30m, 1d12h or 2:00:00"), override_time},
    [OPT_QUEUE] = {"queue", "queue", KIND_SINGLE, FOR_BOTH, "NAME", N_("One of `grid queues`"),
                   override_queue},
    [OPT_ACCOUNT] = {"account", "account", KIND_SINGLE, FOR_BOTH, "NAME",
                     N_("Charge this account, not your own"), override_account},
    [OPT_SITE] = {"site", "site", KIND_LIST, FOR_BOTH, "NAME,...", N_("Run only at these sites"),
                  override_sites},
    [OPT_EXCLUDE_SITE] = {"exclude-site", "exclude_site", KIND_LIST, FOR_BOTH, "NAME,...",
                          N_("Never run at these sites"), override_excluded_sites},
    [OPT_FEATURE] = {"feature", "feature", KIND_LIST, FOR_BOTH, "NAME[=VALUE],...",
                     N_("Run only at sites that have this"), override_features},
    [OPT_COUNTER] = {"counter", "counter", KIND_LIST, FOR_BOTH, "NAME=AMOUNT,...",
                     N_("Use this much of a site's counter, such as scratch space"),
                     override_counters},
    [OPT_LICENCE] = {"licence", "licence", KIND_LIST, FOR_BOTH, "NAME[:N],...",
                     N_("Hold this many of `grid licences` while it runs"), override_licences},
    [OPT_DATASET] = {"dataset", "dataset", KIND_LIST, FOR_BOTH, "NAME,...",
                     N_("Run only where this one of `grid datasets` lies"), override_datasets},
    [OPT_RESERVATION] = {"reservation", "reservation", KIND_SINGLE, FOR_BOTH, "ID",
                         N_("Run in this reservation"), override_reservation},
    [OPT_PRIORITY] = {"priority", "priority", KIND_SINGLE, FOR_BOTH, "N",
                      N_("Among your own jobs, the higher goes first"), override_priority},
    [OPT_EXPORT] = {"export", "export", KIND_SINGLE, FOR_SUBMIT, "all|none",
                    N_("Whether your whole environment goes with the job"), override_export},
    [OPT_ENV] = {"env", "env", KIND_LIST, FOR_SUBMIT, "NAME[=VALUE]",
                 N_("Set a variable, or pass on yours"), override_env},
    [OPT_SETUP] = {"setup", "setup", KIND_LIST, FOR_SUBMIT, "[SITE:]LINE",
                   N_("Run this shell line first, at that site or at any"), override_setup},
    [OPT_STAGE_IN] = {"stage-in", "stage_in", KIND_LIST, FOR_SUBMIT, "PATH|URL|job:ID",
                      N_("Send this, or that job's results, not the whole current folder"),
                      check_stage_in},
    [OPT_STAGE_OUT] = {"stage-out", "stage_out", KIND_LIST, FOR_SUBMIT, "GLOB[=URL]",
                       N_("Bring back only the files that match, or send them to the URL"),
                       override_stage_out},
    [OPT_NO_STAGE] = {"no-stage", "no_stage", KIND_FLAG, FOR_SUBMIT, NULL, N_("Send no files")},
    [OPT_IN_PLACE] = {"in-place", "in_place", KIND_FLAG, FOR_SUBMIT, NULL,
                      N_("Run in the current folder, at a site that shares it"), override_in_place},
    [OPT_HOLD] = {"hold", "hold", KIND_FLAG, FOR_SUBMIT, NULL,
                  N_("Do not start before `grid release`"), override_hold},
    [OPT_NO_REQUEUE] = {"no-requeue", "no_requeue", KIND_FLAG, FOR_SUBMIT, NULL,
                        N_("Never start again after a site's failure"), override_no_requeue},
    [OPT_ABANDON_AFTER] = {"abandon-after", "abandon_after", KIND_SINGLE, FOR_SUBMIT, "DURATION",
                           N_("Start again elsewhere once its site has been silent this long"),
                           override_abandon_after},
    [OPT_CHECKPOINT] =
        {"checkpoint", "checkpoint", KIND_LIST, FOR_SUBMIT, "GLOB",
         N_("Resume from these files, as they were when it last ran grid-checkpoint"),
         override_checkpoint},
    [OPT_CHECKPOINT_SIGNAL] = {"checkpoint-signal", "checkpoint_signal", KIND_SINGLE, FOR_SUBMIT,
                               "SIGNAL", N_("Ask for a checkpoint with this, and not USR1"),
                               override_checkpoint_signal},
    [OPT_CHECKPOINT_GRACE] = {"checkpoint-grace", "checkpoint_grace", KIND_SINGLE, FOR_SUBMIT,
                              "DURATION",
                              N_("How long a migration waits for that checkpoint; by default 5m"),
                              override_checkpoint_grace},
    [OPT_KEY] = {"key", "key", KIND_SINGLE, FOR_SUBMIT, "TEXT",
                 N_("A repeat with this key returns the same job")},
    [OPT_ARRAY] = {"array", "array", KIND_SINGLE, FOR_SUBMIT, "INDICES[%LIMIT]",
                   N_("Run once for each index, such as 1-100 or 1,5,10-20:2"), override_array},
    [OPT_ARRAY_LIMIT] = {"array-limit", "array_limit", KIND_SINGLE, FOR_BOTH, "N",
                         N_("At most this many elements at once; 0 for no limit"),
                         override_array_limit},
    [OPT_DEPENDENCY] = {"dependency", "dependency", KIND_LIST, FOR_SUBMIT, "TYPE:ID,...",
                        N_("Wait for jobs: afterok, afterany, afternotok, after, aftercorr"),
                        override_dependencies},
    [OPT_RETRIES] = {"retries", "retries", KIND_SINGLE, FOR_SUBMIT, "N",
                     N_("Run again up to N times if it fails"), override_retries},
    [OPT_NOTIFY_TO] = {"notify-to", "notify_to", KIND_LIST, FOR_SUBMIT, "ADDRESS,...",
                       N_("Mail these, and not your own addresses; by default at the end"),
                       override_notify_to},
    [OPT_NOTIFY] =
        {"notify", "notify", KIND_LIST, FOR_SUBMIT, "WHEN,...",
         N_("Tell your `grid notify list` of: begin, end, fail, timeout, requeue; or none"),
         override_notify},
};

void options_clear(struct options *options)
{
    for (int i = 0; i < OPT_COUNT; i++)
        g_clear_pointer(&options->values[i], g_strfreev);
}

GArray *options_entries(struct options *options, enum option_use use, const GOptionEntry *more)
{
    GArray *entries = g_array_new(true, true, sizeof(GOptionEntry));

    for (int i = 0; i < OPT_COUNT; i++) {
        const struct option_info *info = &table[i];
        bool is_flag = info->kind == KIND_FLAG;
        GOptionEntry entry = {
            .long_name = info->name,
            .arg = is_flag ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY,
            .arg_data = is_flag ? (void *)&options->flags[i] : (void *)&options->values[i],
            .description = info->help,
            .arg_description = info->placeholder,
        };

        if (info->uses & use)
            g_array_append_val(entries, entry);
        if (i == OPT_LICENCE) {
            entry.long_name = "license";
            entry.description = N_("The same");
            g_array_append_val(entries, entry);
        }
    }
    for (; more && more->long_name; more++)
        g_array_append_vals(entries, more, 1);
    return entries;
}

/* Numbers become words too, so that "time": 60 is refused just as --time 60 is. */
static bool add_word(GStrvBuilder *words, const char *name, const json_t *value)
{
    g_autofree char *number =
        json_is_integer(value) ? g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value))
                               : NULL;
    const char *text = number ? number : json_string_value(value);

    if (!text || (name && strchr(name, '=')))
        return false;

    g_autofree char *word = name ? g_strconcat(name, "=", text, NULL) : g_strdup(text);
    g_strv_builder_add(words, word);
    return true;
}

static bool add_words(GStrvBuilder *words, enum option option, json_t *value)
{
    const char *name = NULL;
    json_t *item = NULL;
    size_t index;

    if (json_is_array(value) && table[option].kind != KIND_SINGLE) {
        json_array_foreach (value, index, item) {
            if (!add_word(words, NULL, item))
                return false;
        }
        return true;
    }
    if (json_is_object(value) &&
        (option == OPT_ENV || option == OPT_COUNTER || option == OPT_LICENCE)) {
        json_object_foreach (value, name, item) {
            if (!add_word(words, name, item))
                return false;
        }
        return true;
    }
    return add_word(words, NULL, value);
}

static GStrv read_values(struct reader *reader, enum option option, char **defaults)
{
    const struct option_info *info = &table[option];
    json_t *value = info->uses & FOR_SUBMIT ? reader_any(reader, info->field) : NULL;

    if (!value && option == OPT_LICENCE)
        value = reader_any(reader, "license");
    if (!value)
        return g_strdupv(defaults);

    /* A line's variables add to the command line's; its other lists replace them. */
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (; option == OPT_ENV && defaults && *defaults; defaults++)
        g_strv_builder_add(words, *defaults);
    if (!add_words(words, option, value))
        reader_reject(reader, info->field, "%s",
                      info->kind == KIND_LIST ? _("must be text, or a list of texts")
                                              : _("must be text or a whole number"));
    return g_strv_builder_end(words);
}

void options_read(struct options *options, const struct options *defaults, struct reader *reader)
{
    for (int i = 0; i < OPT_COUNT; i++) {
        if (table[i].kind == KIND_FLAG)
            options->flags[i] = reader_bool(reader, table[i].field, defaults->flags[i]);
        else
            options->values[i] = read_values(reader, i, defaults->values[i]);
    }
}

static bool is_given(const struct options *options, enum option option)
{
    return options->flags[option] || options->values[option];
}

bool options_any(const struct options *options)
{
    for (int i = 0; i < OPT_COUNT; i++) {
        if (is_given(options, i))
            return true;
    }
    return false;
}

const char *options_value(const struct options *options, enum option option)
{
    guint count = options->values[option] ? g_strv_length(options->values[option]) : 0;

    return count ? options->values[option][count - 1] : NULL;
}

static bool check_combination(const struct options *options, GError **error)
{
    static const enum option rivals[][2] = {
        {OPT_NO_STAGE, OPT_STAGE_IN},
        {OPT_IN_PLACE, OPT_STAGE_IN},
        {OPT_IN_PLACE, OPT_STAGE_OUT},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rivals); i++) {
        if (is_given(options, rivals[i][0]) && is_given(options, rivals[i][1]))
            return fail(error, ERR_USAGE, _("--%s and --%s exclude each other"),
                        table[rivals[i][0]].name, table[rivals[i][1]].name);
    }
    return true;
}

bool options_apply(const struct options *options, struct spec *spec, GError **error)
{
    if (!check_combination(options, error))
        return false;
    for (int i = 0; i < OPT_COUNT; i++) {
        const struct option_info *info = &table[i];
        char *last[] = {(char *)options_value(options, i), NULL};

        if (!info->apply || !is_given(options, i))
            continue;
        if (!info->apply(spec, info->kind == KIND_LIST ? options->values[i] : last, error)) {
            g_prefix_error(error, "--%s: ", info->name);
            return false;
        }
    }
    return true;
}

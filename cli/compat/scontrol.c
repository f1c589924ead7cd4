/* scontrol: its commands for users. Lists of hosts need neither a federation nor a sign-in. */
#include "cli/compat/allocation.h"
#include "cli/compat/arguments.h"
#include "cli/compat/control.h"
#include "cli/compat/records.h"
#include "cli/compat/selection.h"
#include "cli/compat/state.h"
#include "cli/compat/update.h"
#include "cli/query.h"
#include "common/hostlist.h"

#include <stdio.h>

struct invocation {
    char **typed; /* the whole command line */
    char **words; /* those after the keyword */
    enum record_form form;
};

/* Slurm's keywords may be cut short, down to `least` letters. */
static bool means(const char *word, const char *whole, size_t least)
{
    return strlen(word) >= least && g_ascii_strncasecmp(word, whole, strlen(word)) == 0;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool show_hosts(const char *entity, const char *list, GError **error)
{
    g_autofree char *text = g_strdup(list ? list : g_getenv("SLURM_JOB_NODELIST"));
    g_autoptr(GPtrArray) hosts = text ? hostlist_expand(g_strdelimit(text, " \n", ',')) : NULL;

    if (!text || !*text) {
        tool_complain("host list is empty");
        return true;
    }
    if (hosts->len == 0)
        return fail(error, ERR_INVALID_INPUT, "Invalid hostlist: %s", text);
    if (means(entity, "hostnames", 0)) {
        for (guint i = 0; i < hosts->len; i++)
            puts(hosts->pdata[i]);
        return true;
    }
    if (!means(entity, "hostlist", 0))
        g_ptr_array_sort(hosts, compare_names);

    g_autofree char *shortened = hostlist_shorten(hosts);
    puts(shortened);
    return true;
}

static bool show(const struct invocation *in, GError **error)
{
    g_auto(GStrv) halves = g_strsplit(in->words[0], "=", 2);
    const char *entity = halves[0] ? halves[0] : "";
    const char *name = halves[0] && halves[1] ? halves[1] : in->words[1];
    const bool jobs = means(entity, "jobs", 1) || means(entity, "jobid", 1);

    if (in->words[1] && in->words[2]) {
        print_note("too many arguments for keyword:show");
        return false;
    }
    if (means(entity, "hostnames", 5) || means(entity, "hostlistsorted", 5))
        return show_hosts(entity, name, error);
    if (!jobs && !means(entity, "partitions", 2)) {
        error_set(error, ERR_UNSUPPORTED, _("\"show %s\" is not supported by Gridspan"), entity);
        error_hint(error, _("It shows job, partition, hostnames and hostlist."));
        return false;
    }
    if (jobs)
        allocation_ask_site(name, in->typed);

    owned(client) client = client_open(error);
    return client &&
           (jobs ? records_show_jobs : records_show_partitions)(client, name, in->form, error);
}

/* Slurm's words where the job's state is the cause. */
static const char *explain(struct client *client, const json_t *refusal)
{
    g_autoptr(json_t) job = control_refusal_is(refusal, ERR_WRONG_STATE)
                                ? query_job(client, json_get_text(refusal, "id"), NULL)
                                : NULL;

    if (job && job_state_is_final(job_state_of(job)))
        return "Job has already finished";
    return job && state_of(job) == STATE_PENDING ? "Job is pending execution"
                                                 : control_refusal_text(refusal);
}

static bool act(const struct invocation *in, const char *action, GError **error)
{
    g_autoptr(json_t) ids = json_array();
    const json_t *refusal;
    size_t index;

    for (char **word = in->words; *word; word++) {
        const char *equals =
            g_ascii_strncasecmp(*word, "jobid=", strlen("jobid=")) ? NULL : strchr(*word, '=');
        g_autofree char *bad_id = selection_ids(equals ? equals + 1 : *word, ids);

        if (bad_id) {
            print_note("Invalid job id specified for job %s", bad_id);
            return false;
        }
    }

    owned(client) client = client_open(error);
    g_autoptr(json_t) refused = client ? control_act(client, action, ids, 0, error) : NULL;
    json_array_foreach (refused, index, refusal) {
        print_note("%s for job %s", explain(client, refusal), json_get_text(refusal, "id"));
    }
    return refused && json_array_size(refused) == 0;
}

static bool hold(const struct invocation *in, GError **error)
{
    return act(in, "hold", error);
}

static bool release(const struct invocation *in, GError **error)
{
    return act(in, "release", error);
}

static bool requeue(const struct invocation *in, GError **error)
{
    return act(in, "requeue", error);
}

static bool update(const struct invocation *in, GError **error)
{
    owned(client) client = client_open(error);

    return client && update_job(client, in->words, error);
}

static bool ping(G_GNUC_UNUSED const struct invocation *in, GError **error)
{
    g_autoptr(json_t) caller = client_call("GET", "/v1/whoami", NULL, REPEAT_SAFE, error);

    if (caller)
        printf("Slurmctld(primary) at %s is UP\n", json_get_text(caller, "url"));
    return caller != NULL;
}

static bool version(G_GNUC_UNUSED const struct invocation *in, G_GNUC_UNUSED GError **error)
{
    arguments_print_version();
    return true;
}

static const struct keyword {
    const char *name;
    size_t least;
    bool needs_words;
    bool (*run)(const struct invocation *in, GError **error);
} keywords[] = {
    {"hold", 4, true, hold},       {"ping", 3, false, ping},       {"release", 3, true, release},
    {"requeue", 3, true, requeue}, {"show", 3, true, show},        {"uhold", 5, true, hold},
    {"update", 1, true, update},   {"version", 4, false, version},
};

static bool run(const char *word, const struct invocation *in, GError **error)
{
    for (const struct keyword *it = keywords; word && it < keywords + G_N_ELEMENTS(keywords);
         it++) {
        if (!means(word, it->name, it->least))
            continue;
        if (in->words[0] || !it->needs_words)
            return it->run(in, error);
        print_note("too few arguments for keyword:%s", word);
        return false;
    }
    if (word)
        error_set(error, ERR_UNSUPPORTED, _("\"%s\" is not supported by Gridspan"), word);
    else
        error_set(error, ERR_USAGE, _("there is no interactive mode in Gridspan"));
    error_hint(error, _("Its commands are show, hold, release, requeue, update and ping."));
    return false;
}

int scontrol_main(int argc, char **argv, GError **error)
{
    g_auto(GStrv) typed = g_strdupv(argv);
    const char *no_effect, *one_line = NULL;
    const struct tool_option options[] = {
        {"all", 'a', no_argument, &no_effect},
        {"clusters", 'M', required_argument},
        {"details", 'd', no_argument, &no_effect},
        {"federation", 0, no_argument, &no_effect},
        {"oneliner", 'o', no_argument, &one_line},
        {"quiet", 'Q', no_argument, &no_effect},
        {NULL},
    };
    char **words = arguments_parse(argc, argv, options, error);

    if (!words)
        return EXIT_FAILURE;

    const struct invocation in = {typed, words + 1, one_line ? RECORD_ONE_LINE : RECORD_LINES};
    return run(words[0], &in, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

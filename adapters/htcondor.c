/* HTCondor, through condor_submit, condor_q, condor_rm, condor_status and condor_config_val.
 *
 * Jobs are of the vanilla universe and transfer no files, so they run only on slots that share the
 * submit machine's file system and users. Needs no history: the runner records the job's status. */
#include "adapters/batch.h"
#include "adapters/htcondor_output.h"

#include <stdatomic.h>

/* The runner keeps a job's time limit. HTCondor's is for a runner that cannot. */
enum { TIME_MARGIN_S = 60 };

struct pool {
    atomic_bool has_whole; /* a slot that is all of its machine, as of the last survey */
    char *usable;          /* the constraint for slots, or NULL. Used by `nodes` alone */
};

static bool check_option(const char *option, GError **error)
{
    /* These would hide the job from the gateway, or make it something other than it asked for. */
    static const char reserved[] =
        "^(queue|universe|executable|arguments|initial_?dir|batch_name|output|error|"
        "should_transfer_files|transfer_executable|request_(cpus|memory|gpus)|kill_sig|"
        "remove_kill_sig|hold_kill_sig|leave_in_queue|on_exit_remove|max_retries) *=";

    if (g_regex_match_simple("^\\+?[\\w.]+ *=.*[^\\\\]\\z", option, 0, 0) &&
        !g_regex_match_simple(reserved, option, G_REGEX_CASELESS, 0))
        return true;
    error_set(error, ERR_INVALID_SETTINGS, _("cannot pass %s to condor_submit"), option);
    error_hint(error,
               _("Each option is a submit command, such as priority=5, other than those that "
                 "say what runs and how large it is."));
    return false;
}

static bool htcondor_open(struct manager *manager, GError **error)
{
    if (manager->settings->partition)
        return fail(error, ERR_INVALID_SETTINGS,
                    _("cannot use the partition \"%s\", since HTCondor has none"),
                    manager->settings->partition);
    for (char **option = manager->settings->options; option && *option; option++)
        if (!check_option(*option, error))
            return false;
    struct pool *pool = manager->state = g_new0(struct pool, 1);
    pool->has_whole = true;
    return true;
}

static void htcondor_close(struct manager *manager)
{
    struct pool *pool = manager->state;

    g_free(pool->usable);
    g_free(pool);
}

/* condor_submit expands $(NAME) in every value. */
static void put_text(GString *description, const char *key, const char *value)
{
    g_autoptr(GString) plain = g_string_new(value);

    g_string_replace(plain, "$", "$(DOLLAR)", 0);
    g_string_append_printf(description, "%s = %s\n", key, plain->str);
}

static void put_number(GString *description, const char *key, int64_t value)
{
    g_string_append_printf(description, "%s = %" G_GINT64_FORMAT "\n", key, value);
}

#define FROM_AD(file, pattern) "$(sed -n 's/^" pattern "$/\\1/p' \"$" file "\")"
#define MACHINE "\"" FROM_AD("_CONDOR_MACHINE_AD", "Machine = \"\\(.*\\)\"") "\""

/* The batch file, as one argument of bash on one line. */
static void put_command(GString *description, const struct submission *submission)
{
    static const struct batch_words words = {
        .id = "\"" FROM_AD("_CONDOR_JOB_AD", "ClusterId = \\(.*\\)") ".0\"",
        .run = "0",
        .nodes = MACHINE,
        .hosts = MACHINE,
    };
    g_autofree char *file = batch_file(submission, &words);
    g_autoptr(GString) arguments = g_string_new(strchr(file, '\n') + 1);

    g_string_replace(arguments, "\n", ";", 0);
    g_string_replace(arguments, "'", "''", 0);
    g_string_replace(arguments, "\"", "\"\"", 0);
    g_string_append(g_string_prepend(arguments, "\"-c '"), "'\"");
    put_text(description, "executable", "/bin/bash");
    put_text(description, "arguments", arguments->str);
}

/* Without them a job has no PATH or HOME. They are named, since a pool may forbid getenv = true. */
static void put_variables(GString *description, const struct account *account)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (char *const *variable = account_environment(account); *variable; variable++)
        g_string_append_printf(names, " %.*s", (int)strcspn(*variable, "="), *variable);
    put_text(description, "getenv", names->str);
}

static void put_request(GString *description, const struct request *request)
{
    struct resources need = batch_node_need(request, 1);

    if (request->exclusive)
        put_text(description, "request_cpus", "TARGET.TotalCpus");
    else
        put_number(description, "request_cpus", need.cpus);
    if (need.memory_mib)
        put_number(description, "request_memory", need.memory_mib);
    if (need.gpus)
        put_number(description, "request_gpus", need.gpus);

    /* allowed_execute_duration is never enforced on a shared file system. */
    put_number(description, "allowed_job_duration", request->time_s + TIME_MARGIN_S);
}

/* A node is a machine or one of its slots. The admin's own requirements stay. */
static void require_nodes(GString *description, const char *negation, const char *names)
{
    g_string_append_printf(description,
                           "requirements = ($(requirements:true)) && "
                           "%s(stringListIMember(TARGET.Machine, \"%s\") || "
                           "stringListIMember(TARGET.Name, \"%s\"))\n",
                           negation, names, names);
}

static GString *describe(const struct manager *manager, const struct submission *submission)
{
    GString *description = g_string_new("notification = never\n");
    g_autofree char *name = batch_job_name(submission->token);
    const char *account = batch_account(manager, submission);
    g_autofree char *avoided =
        submission->avoided ? g_strjoinv(",", (char **)submission->avoided) : NULL;

    put_variables(description, submission->as ? submission->as : manager->account);
    for (char **option = manager->settings->options; option && *option; option++)
        g_string_append_printf(description, "%s\n", *option);
    g_string_append(description, "universe = vanilla\n"
                                 "should_transfer_files = NO\n"
                                 "transfer_executable = false\n"
                                 "want_graceful_removal = true\n");
    if (account)
        put_text(description, "accounting_group", account);
    if (avoided)
        require_nodes(description, "!", avoided);
    if (submission->node)
        require_nodes(description, "", submission->node);
    put_text(description, "batch_name", name);
    put_text(description, "initialdir", submission->folder);
    put_text(description, "output", submission->log);
    put_text(description, "error", submission->log);
    put_command(description, submission);
    put_request(description, submission->request);
    return g_string_append(description, "queue\n");
}

/* HTCondor would take either, and let it wait for ever. */
static bool check_shape(const struct pool *pool, const struct request *request, GError **error)
{
    if (request->nodes > 1 || (request->tasks_per_node && request->tasks_per_node < request->tasks))
        return fail(error, ERR_UNSUPPORTED, _("HTCondor runs a job on one node"));
    return !request->exclusive || pool->has_whole ||
           fail(error, ERR_UNSUPPORTED, _("HTCondor has no slot here that is a whole machine"));
}

static enum submit_result htcondor_submit(struct manager *manager,
                                          const struct submission *submission, char **local_id,
                                          GError **error)
{
    g_autoptr(GPtrArray) command = batch_command("condor_submit");
    g_autoptr(GString) description = describe(manager, submission);

    if (!check_shape(manager->state, submission->request, error))
        return SUBMIT_REFUSED;
    batch_add_all(command, WORDS("-terse", "-"));
    return batch_submit(manager, submission, command, description->str, &htcondor_submit_replies,
                        local_id, error);
}

static GString *list_jobs(const struct manager *manager, const char *constraint, GError **error)
{
    return batch_ask(manager,
                     WORDS("condor_q", "-allusers", "-constraint", constraint, "-json",
                           "-attributes", htcondor_job_attributes),
                     error);
}

static bool htcondor_poll(struct manager *manager, GArray *jobs, GError **error)
{
    g_autofree char *owners = batch_owners(manager, OWNER_NAMES);
    g_autofree char *constraint = g_strdup_printf("stringListMember(Owner, \"%s\")", owners);
    g_autoptr(GString) output = list_jobs(manager, constraint, error);
    const struct grid_jobs grid = {owners, account_spool(manager->account)};

    return output && htcondor_read_jobs(output->str, &grid, jobs, error);
}

static bool htcondor_cancel(struct manager *manager, const char *token, GError **error)
{
    const struct batch_action remove = {WORDS("condor_rm"), UNLESS_ENDED,
                                        WORDS(" not found", "already marked for removal")};

    return batch_act(manager, token, &remove, error);
}

static bool learn_domains(const struct manager *manager, GError **error)
{
    struct pool *pool = manager->state;

    if (pool->usable)
        return true;
    g_autoptr(GString) output =
        batch_ask(manager, WORDS("condor_config_val", "FILESYSTEM_DOMAIN", "UID_DOMAIN"), error);
    if (!output)
        return false;
    g_auto(GStrv) domains = g_strsplit(g_strchomp(output->str), "\n", -1);
    if (g_strv_length(domains) != 2 || strpbrk(output->str, "\"\\ "))
        return batch_misread(output->str, error);
    pool->usable = g_strdup_printf("FileSystemDomain == \"%s\" && UidDomain == \"%s\"", domains[0],
                                   domains[1]);
    return true;
}

static bool htcondor_nodes(struct manager *manager, struct capacity *capacity, GError **error)
{
    struct pool *pool = manager->state;
    g_autofree char *owners = batch_owners(manager, OWNER_NAMES);
    const struct grid_jobs grid = {owners, account_spool(manager->account)};
    bool has_whole = false;

    if (!learn_domains(manager, error))
        return false;
    g_autoptr(GString) slots = batch_ask(manager,
                                         WORDS("condor_status", "-constraint", pool->usable,
                                               "-json", "-attributes", htcondor_slot_attributes),
                                         error);
    g_autoptr(GString) jobs = slots ? list_jobs(manager, "RemoteHost =!= undefined", error) : NULL;
    if (!jobs || !htcondor_read_nodes(slots->str, jobs->str, &grid, capacity, &has_whole, error))
        return false;
    pool->has_whole = has_whole;
    return true;
}

static bool htcondor_queue(struct manager *manager, struct local_queue *queue, GError **error)
{
    g_autofree char *owners = batch_owners(manager, OWNER_NAMES);
    g_autoptr(GString) output = list_jobs(manager, "true", error);
    const struct grid_jobs grid = {owners, account_spool(manager->account)};

    return output && htcondor_read_queue(output->str, &grid, queue, error);
}

const struct adapter htcondor_adapter = {
    .name = "htcondor",
    .program = "condor_submit",
    .abilities = ABLE_TO_QUEUE | ABLE_TO_PICK_NODES,
    .limits = N_("HTCondor runs a job on one node, and makes no reservations. It keeps a suspended "
                 "job's slot, so jobs are evicted instead."),
    .job_variables = WORDS("_CONDOR_", "CUDA_VISIBLE_DEVICES"),
    .client_variables = WORDS("CONDOR_CONFIG"),
    .quick_poll_ms = 500,
    .poll_interval_s = 10,
    .open = htcondor_open,
    .close = htcondor_close,
    .submit = htcondor_submit,
    .poll = htcondor_poll,
    .cancel = htcondor_cancel,
    .nodes = htcondor_nodes,
    .queue = htcondor_queue,
};

/* `grid admin queue`. */
#include "cli/queues.h"
#include "cli/collection.h"
#include "cli/commands.h"

static const struct field fields[] = {
    {"description", "description", FIELD_TEXT, "TEXT", N_("What it is for")},
    {"tier", "tier", FIELD_NUMBER, "N", N_("A higher one goes first and may preempt; at first 0")},
    {"default", "default", FIELD_TRUE, NULL, N_("Make it the queue of jobs that name none")},
    {"restricted", "restricted", FIELD_TRUE, NULL, N_("Only for operators, and users by grant")},
    {"unrestricted", "restricted", FIELD_FALSE, NULL, N_("For everyone, as at first")},
    {"preempt", "preempt", FIELD_TEXT, "requeue|suspend",
     N_("What happens to its jobs as victims")},
    {"borrow", "borrows", FIELD_TRUE, NULL, N_("Let its jobs run in unused reserved room")},
    {"no-borrow", "borrows", FIELD_FALSE, NULL, N_("Do not, as at first")},
    {"site", "sites", FIELD_NAMES, "NAME,...", N_("Run its jobs only at these sites")},
    {"default-cpus", "default_cpus", FIELD_COUNT, "N",
     N_("For a job of one task that does not say")},
    {"default-time", "default_time_s", FIELD_DURATION, "DURATION",
     N_("For a job that does not say")},
    {"default-mem-per-cpu", "default_memory_mib_per_cpu", FIELD_SIZE, "SIZE",
     N_("For a job that does not say")},
    {"max-cpus", "max_cpus", FIELD_COUNT, "N", N_("The most CPUs of one job")},
    {"max-gpus", "max_gpus", FIELD_COUNT, "N", N_("The most GPUs of one job")},
    {"max-mem", "max_memory_mib", FIELD_SIZE, "SIZE", N_("The most memory of one job")},
    {"max-time", "max_time_s", FIELD_DURATION, "DURATION", N_("The longest time limit of a job")},
    {"user-max-jobs", "user_max_jobs", FIELD_COUNT, "N",
     N_("The most jobs that a user runs at once")},
    {"user-max-cpus", "user_max_cpus", FIELD_COUNT, "N",
     N_("The most CPUs that a user has at once")},
    {"user-max-gpus", "user_max_gpus", FIELD_COUNT, "N",
     N_("The most GPUs that a user has at once")},
    {"account-max-jobs", "account_max_jobs", FIELD_COUNT, "N",
     N_("The most jobs that an account runs at once")},
    {"account-max-cpus", "account_max_cpus", FIELD_COUNT, "N",
     N_("The most CPUs that an account has at once")},
    {"account-max-gpus", "account_max_gpus", FIELD_COUNT, "N",
     N_("The most GPUs that an account has at once")},
    {NULL},
};

static int queue_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct collection queues = {"queues", fields, NULL, queue_print};

    return collection_run(&queues, command, argc, argv, error);
}

const struct command queue_commands[] = {
    {"add", "NAME", N_("Add a queue"),
     "grid admin queue add short --tier 1 --default-time 10m --max-time 30m --user-max-jobs 4\n"
     "grid admin queue add big --restricted --site north,south --max-mem 2T",
     queue_run},
    {"list", NULL, N_("List the queues"), "grid admin queue list", queues_run},
    {"set", "NAME", N_("Change a queue; `none` unsets its sites, a default or a limit"),
     "grid admin queue set scavenger --preempt suspend\n"
     "grid admin queue set short --max-time none --account-max-cpus 256",
     queue_run},
    {"remove", "NAME", N_("Remove a queue that is not the default and has no unfinished jobs"),
     "grid admin queue remove short", queue_run},
    {NULL},
};

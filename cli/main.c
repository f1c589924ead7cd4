/* `grid`: the table of commands, with their help. */
#include "cli/accounting/accounting.h"
#include "cli/apps/apps.h"
#include "cli/commands.h"
#include "cli/up/up.h"

#include <openssl/crypto.h>

static const struct command commands[] = {
    {"submit", "SCRIPT [ARG]... | -- COMMAND [ARG]... | --batch FILE | --graph FILE",
     N_("Submit a script, a command, a batch of jobs or a task graph"),
     "grid submit job.sh\n"
     "grid submit --cpus 8 --mem 16G --time 2h --stage-in mesh/ solve.sh case1\n"
     "grid submit --wait -- python3 fit.py data.csv\n"
     "grid submit --dry-run --queue scavenger --account physics job.sh\n"
     "grid submit --array 1-100%10 --retries 2 shot.sh\n"
     "grid submit --stage-in job:42 -- python3 stack.py\n"
     "grid submit --batch sweep.jsonl\n"
     "grid submit --graph pipeline.jsonl",
     submit_run},
    {"inspect", "SCRIPT", N_("Show what a script asks for, without submitting it"),
     "grid inspect job.sh", inspect_run},
    {"app", NULL, N_("List, show and run applications, with no script to write"),
     "grid app list\ngrid app run calculix input=beam.inp --wait", .children = app_commands},
    {"jobs", "[ID]", N_("List unfinished jobs, or the elements of an array"),
     "grid jobs\ngrid jobs --all --name sweep\ngrid jobs --state failed,timeout --json\n"
     "grid jobs 42 --failed",
     jobs_run},
    {"show", "ID", N_("Show one job with its attempts and history"), "grid show 42", show_run},
    {"why", "ID", N_("Say why a job waits, site by site, and when it should start"), "grid why 42",
     why_run},
    {"wait", "ID...", N_("Wait for jobs to finish; the exit status is 0 if all completed"),
     "grid wait 42 43\ngrid wait --timeout 10m $(grid submit --batch sweep.jsonl)", wait_run},
    {"logs", "ID", N_("Print a job's stdout and stderr"),
     "grid logs 42\ngrid logs -f 42\ngrid logs 42_7\ngrid logs 42 --failed", logs_run},
    {"fetch", "ID", N_("Bring home the files that a job made or changed"),
     "grid fetch 42\ngrid fetch 42 --to results/\ngrid fetch 42 --state completed", fetch_run},
    {"discard", "[ID]...", N_("Remove finished jobs' results, inputs and scripts from the centre"),
     "grid discard 42\ngrid discard --name sweep --state completed", discard_run},
    {"cancel", "[ID]...", N_("Cancel jobs"),
     "grid cancel 42 43_7\ngrid cancel 42 --state pending\n"
     "grid cancel --name sweep --state pending\ngrid cancel --all",
     cancel_run},
    {"hold", "[ID]...", N_("Keep waiting jobs from starting"),
     "grid hold 42\ngrid hold --name sweep", hold_run},
    {"release", "[ID]...", N_("Let held jobs start"), "grid release 42\ngrid release --all",
     release_run},
    {"requeue", "[ID]...", N_("Run finished or running jobs again"),
     "grid requeue 42\ngrid requeue --name sweep --state failed\n"
     "grid requeue 42 --failed --with-dependants",
     requeue_run},
    {"modify", "ID...", N_("Change waiting jobs, keeping their age"),
     "grid modify 42 43 --time 4h --mem 8G\ngrid modify 42 --queue urgent --priority 10\ngrid "
     "modify 42 --site ''",
     modify_run},
    {"signal", "ID SIGNAL", N_("Send a signal to a running job"), "grid signal 42 USR1",
     signal_run},
    {"migrate", "ID", N_("Have a running job make a checkpoint, and go on at another site"),
     "grid migrate 42\ngrid migrate 42_7 --site north", migrate_run},
    {"reserve", NULL, N_("Book CPUs, memory and GPUs ahead, or change a reservation"),
     "grid reserve --cpus 64 --start 2027-03-01T09:00 --duration 2h --share-account class\n"
     "grid reserve --part north:128 --part south:64 --start earliest --duration 4h --insist\n"
     "grid reserve --cpus 32 --start 2027-03-01T02:00 --duration 1h --repeat daily"
     " --until 2027-06-30\n"
     "grid reserve --change 7 --extend 30m",
     reserve_run},
    {"reservations", "[ID]", N_("List the reservations, show one, or draw the sites' timelines"),
     "grid reservations\ngrid reservations 7\ngrid reservations --timeline --span 7d",
     reservations_run},
    {"unreserve", "ID", N_("Delete a reservation, and cancel its jobs"),
     "grid unreserve 7\ngrid unreserve 7 --on 2027-04-05", unreserve_run},
    {"sites", "[NAME]", N_("List the sites and their room, or show one with its nodes"),
     "grid sites\ngrid sites north", sites_run},
    {"datasets", NULL, N_("List the datasets, and the sites where they lie"), "grid datasets",
     datasets_run},
    {"storage", NULL, N_("List the storage that sites share, where jobs can run in place"),
     "grid storage", storage_run},
    {"queues", NULL, N_("List the queues with their defaults and limits"), "grid queues",
     queues_run},
    {"licences", NULL, N_("List the licences: how many are in use, and how many jobs wait"),
     "grid licences", licences_run},
    {"licenses", .run = licences_run},
    {"shares", NULL, N_("Show what each account and user is entitled to, and has received"),
     "grid shares", shares_run},
    {"usage", NULL, N_("Report the hours used, waits and costs, by user, account, site and period"),
     "grid usage\ngrid usage --by account,month --period 2026 --csv\n"
     "grid usage --by site,day --from 2026-03-01 --to 2026-03-07\ngrid usage --balance",
     usage_run},
    {"prices", NULL, N_("List what an hour of a CPU or a GPU costs"), "grid prices", prices_run},
    {"budgets", NULL, N_("Show what accounts may spend, and have spent"), "grid budgets",
     budgets_run},
    {"login", "INVITATION | TOKEN | ADDRESS", N_("Join a federation, or sign in with a provider"),
     "grid login INVITATION\ngrid login - < token.txt\ngrid login https://grid.example.org\n"
     "GRID_CONFIG=~/other/client.conf grid login INVITATION",
     login_run},
    {"whoami", NULL, N_("Show who you are signed in as"), "grid whoami", whoami_run},
    {"portal", NULL, N_("Print a link that signs you in to the web portal, once"),
     "grid portal\ngrid portal --sign-out", portal_run},
    {"token", NULL, N_("Manage your API tokens, for scripts and other programs"),
     "grid token add nightly --scope submit\ngrid token list", .children = token_commands},
    {"notify", NULL, N_("Say where you are told of your jobs and reservations"),
     "grid notify add ada@example.org\ngrid submit --notify end job.sh\ngrid notify log",
     .children = notify_commands},
    {"limits", NULL, N_("Show what you have at the centre, and how much you may"),
     "grid limits\ngrid limits --user alice", limits_run},
    {"admin", NULL,
     N_("Manage users, accounts, queues, licences, sites and settings (for operators)"),
     "grid admin user add alice\ngrid admin site drain north\ngrid admin set job.default_time 2h",
     .children = admin_commands},
    {"up", NULL, N_("Start a private federation on this machine"),
     "grid up\ngrid up --dir /tmp/trial --site a:local:4 --site b:slurm", up_run},
    {"down", NULL, N_("Stop a private federation, keeping its state"),
     "grid down\ngrid down --dir /tmp/trial", down_run},
    {NULL},
};

/* Moves a --json that stands before the command's words to just after them. */
static void move_json(const struct command *command, char **words)
{
    for (; command->children && words[0]; words++) {
        if (g_str_equal(words[0], "--json") && words[1]) {
            char *option = words[0];

            words[0] = words[1];
            words[1] = option;
        }
        command = command->children;
        while (command->name && !g_str_equal(command->name, words[0]))
            command++;
    }
}

int main(int argc, char **argv)
{
    static const struct command program = {
        .name = "grid",
        .summary = N_("Run jobs on whichever cluster of a federation has room."),
        .examples = "grid submit job.sh\ngrid jobs\ngrid logs -f 42\ngrid fetch 42",
        .children = commands,
    };

    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL); /* the exit frees its memory sooner */
    move_json(&program, argv + MIN(argc, 1));
    return command_main(&program, argc, argv);
}

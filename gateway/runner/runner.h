/* The parts of the runner. It is one short-lived thread with every signal blocked. */
#pragma once

#include "common/signal_names.h"
#include "gateway/runner/layout.h"
#include "gateway/runner/record.h"

#include <limits.h>
#include <sys/types.h>

/* Marks a reason for the catalogue: whoever shows it to the user translates it. */
#define MESSAGE(text) text

enum { MESSAGE_SIZE = 1024 };

struct host {
    const char *name;
    int tasks;
};

struct hosts {
    struct host *items; /* the script runs on the first */
    int count;
    int cpus_per_task;
};

/* A file of the user's that takes a stream, and is copied to the spool for `grid logs`. */
struct mirror {
    bool active;
    bool cut; /* the copy has reached its limit, and the job goes on */
    int from;
    off_t done;
};

struct run {
    int folder;
    const char *path; /* the folder's */
    struct record job;
    struct hosts hosts;
    struct mirror mirrors[2];
    int spooled[2]; /* stdout and stderr in the spool, from streams_open() to streams_close() */
    bool flooded;   /* the job has written more there than it may */

    pid_t script; /* 0 once it has been reaped */
    int status;   /* as from wait() */
    enum ending ending;
    char message[MESSAGE_SIZE];
};

/* files.c. Failures set errno. */

/* A NUL-terminated copy of a regular file of at most `limit` bytes, or NULL. */
char *file_read(int folder, const char *name, size_t limit, size_t *size);

/* Overwrites in place, so that room which the file has is used again. */
bool file_write(int folder, const char *name, const char *text, size_t size);

/* memory.c. The caller frees each result. */

/* Zeros, with one item more than `count` to end a list. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* As asprintf(). */
char *format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* The values of a key, which stay the record's, and then NULL. */
char **list_values(const struct record *record, const char *key, size_t *count);

/* hosts.c */

/* Finds out how the manager has spread the tasks over the hosts, and writes that in the spool. */
bool hosts_survey(struct run *run, char *const *names);

/* Sets the variables and writes the node files that the description asks for. */
bool hosts_export(const struct run *run);

/* environment.c */

/* Makes this process's environment the job's. */
bool environment_enter(const struct run *run);

/* Puts back the site manager's own variables, for one of its commands. */
void environment_unhide(void);

/* streams.c */

struct streams {
    int fds[3];
    char *refused; /* the user's file that could not be opened, with the cause; or NULL */
    int cause;
};

/* Fails only for a fault of the spool's. */
bool streams_open(struct run *run, struct streams *streams);

/* Copies a bounded part of what is new in the user's files, and cuts the spool's at their limit. */
void streams_tend(struct run *run);

/* The same with all that is left. */
void streams_close(struct run *run);

/* setup.c */

/* The command that runs the set-up lines and then `words`. */
char **setup_wrap(const struct run *run, char *const *words);

/* After the script's end, puts a failure of those lines in the run's message. */
void setup_explain(struct run *run);

/* commands.c */

bool command_install(const struct run *run, const char *name);

/* Fills in the folder and the description, from the path of a command's link. */
bool command_find_job(struct run *run, const char *link);

/* checkpoint.c */

bool checkpoint_install(const struct run *run);

/* The highest number, or 0. */
int checkpoint_latest(const struct run *run);

int checkpoint_main(int argc, char **argv);

/* srun/main.c */

/* Before the environment is the job's, and after. */
void srun_note_site(void);
bool srun_install(const struct run *run);

int srun_main(int argc, char **argv);

/* launch.c */

/* Starts the script, or explains in `run` why not. A command that cannot be executed counts as
 * started, and exits as it would in a shell. */
bool launch(struct run *run, char *const *hosts);

/* scratch.c */

struct scratch {
    const char *site; /* its TMPDIR; NULL if the attempt has no folder there */
    mode_t site_mode;
    char own[PATH_MAX];
};

/* Sets TMPDIR for a job on one node. Start with zeros. */
void scratch_make(struct scratch *scratch, bool spans_nodes);

/* Puts back the site's TMPDIR, if the job has removed it. */
void scratch_mend_site(const struct scratch *scratch);
void scratch_remove(const struct scratch *scratch);

/* As much of it as can be removed. */
void tree_remove(const char *path);

/* supervise.c */

/* Returns when the script and all that it started have ended. */
void supervise(struct run *run);

/* descendants.c */

bool descendants_include(pid_t pid);
void descendants_signal(int signal);

/* Also reaches those that are being forked. */
void descendants_stop(void);

/* Signals the outermost processes that have a handler for it, or else the script. So a shell with
 * a trap gets it alone, and a shell without one is not killed by a signal meant for its program. */
void descendants_deliver(pid_t script, int signal);

/* signals.c */

int signal_from_name(const char *name); /* 0 if unknown */

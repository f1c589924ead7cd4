/* One local manager behind a constant table of operations.
 *
 * An adapter knows a job only by its attempt's token, never by the manager's id alone, since ids
 * get reused. Operations block, each command under a deadline. `nodes`, `queue` and
 * `reservations` are called by one thread at a time; the others by several. */
#pragma once

#include "adapters/account.h"
#include "common/part.h"

/* What the admin chose. 0 and NULL leave the choice to the adapter. */
struct manager_settings {
    struct resources capacity;
    int64_t memory_mib_per_cpu;
    char *partition;
    char *account;
    GStrv options;
    bool may_suspend;
};

/* What the manager is to start. It never sees the user's text. */
struct submission {
    const char *token;
    const char *runner; /* absolute, as is the folder */
    const char *folder;
    const char *log; /* a file's name in the folder, for what manager and runner have to say */
    const struct request *request;
    int64_t arrival;          /* rises in the order in which attempts came to the site */
    const struct account *as; /* whose job it is; NULL: the manager's own account */
    const char *reservation;  /* the token of the native reservation to run in; or NULL */
    char *const *partitions;  /* those that admit it, the preferred first; NULL: the settings' */
    const char *account;      /* to charge; NULL: the settings' */

    /* For an adapter that is ABLE_TO_PICK_NODES. Others ignore them. */
    char *const *avoided; /* nodes to keep off; or NULL */
    const char *node;     /* the one to run on; or NULL */
};

enum submit_result {
    SUBMIT_ACCEPTED,
    SUBMIT_REFUSED,  /* this site will not run this job */
    SUBMIT_FAILED,   /* no fault of the job's, and it may still appear */
    SUBMIT_DEFERRED, /* over a local quota for now. It will not appear */
};

enum local_state {
    LOCAL_WAITING,
    LOCAL_STUCK,     /* waits for what the site will never give */
    LOCAL_RUNNING,   /* the node counters include it */
    LOCAL_SUSPENDED, /* they include all but its CPUs */
    LOCAL_PRESENT,   /* may have processes: ending, or in a state that is not known */
    LOCAL_ENDED,
    LOCAL_HELD, /* waits until someone at the site releases it */
};

/* Whether the job is in the manager's queue, whatever keeps it there. */
bool local_state_waits(enum local_state state);

/* The limit at which the manager ended a job. */
enum local_limit { LIMIT_NONE, LIMIT_TIME, LIMIT_MEMORY };

struct local_job {
    char token[TOKEN_LENGTH + 1];
    char *id;
    int64_t run; /* how often the manager has restarted it */
    enum local_state state;
    enum local_limit limit;
    bool cancelled; /* by someone's command, and not by the manager's own choice */
    char *detail;   /* its state in the manager's words; or NULL */
    char *owner;    /* its local account. NULL only where no user can make or name a job */
};

/* An array of struct local_job that frees the strings. */
GArray *local_job_array_new(void);

/* A token is no secret, so any mapped account can name a job of its own after another's attempt. */
bool local_job_is_of(const struct local_job *job, const struct account *account);

void node_add_use(struct node *node, const struct node_use *use);

/* Names to the nodes of the array, which must not grow meanwhile. */
GHashTable *node_index_new(GArray *nodes);

struct capacity {
    GArray *nodes; /* of struct node, with the uses of jobs in a stable order */
    int64_t memory_mib_per_cpu;
    int64_t max_time_s;
    GArray *partitions;  /* of struct partition, without queues: those that the settings allow */
    int64_t clock_ahead; /* of this machine's, in ms. An adapter's times are all the manager's */
};

struct manager {
    const struct adapter *adapter;
    const struct manager_settings *settings;
    const struct account *account;
    void *state;      /* the adapter's */
    bool can_suspend; /* set by `open` */
};

/* A native reservation of Gridspan's, named after its token as jobs are. */
struct native_reservation {
    const char *token;
    int64_t from; /* may have passed */
    int64_t until;
    const GArray *nodes; /* of struct booked_node */
    char *const *users;  /* the local ones who may run in it; the first is the gateway */
};

enum reserve_result {
    RESERVE_DONE,     /* and read back */
    RESERVE_REFUSED,  /* nothing has changed */
    RESERVE_NO_RIGHT, /* likewise, and the gateway's account may not reserve at all */
    RESERVE_FAILED,   /* not known: it may be there, or still appear */
};

enum ability {
    ABLE_TO_QUEUE = 1 << 0,    /* takes a partition, an account and options */
    ABLE_TO_BE_SIZED = 1 << 1, /* takes its capacity from the settings */
    ABLE_TO_PICK_NODES = 1 << 2,
};

struct adapter {
    const char *name;
    const char *program; /* one that only this manager has, so not qsub; NULL: it needs none */
    unsigned abilities;
    const char *limits;     /* sentences for the admin on what it cannot do, marked N_(); or NULL */
    bool cancel_kills;      /* at once, so the runner must end the job to give it its grace */
    enum dialect dialect;   /* whose variables the manager sets itself */
    bool ends_by_interrupt; /* its first signal to a job that it ends is SIGINT */
    int overtime_signal;    /* and at its own time limit this one, if another; or 0 */
    const char *const *job_variables;    /* prefixes of those that it sets for a job */
    const char *const *client_variables; /* those by which its commands find it */
    int quick_poll_ms;                   /* the pause between polls just after a change */
    int poll_interval_s;                 /* and when all is quiet */

    /* Checks the settings. Does not need the manager to be up. */
    bool (*open)(struct manager *manager, GError **error);
    void (*close)(struct manager *manager);

    enum submit_result (*submit)(struct manager *manager, const struct submission *submission,
                                 char **local_id, GError **error);

    /* Adds every job that bears a token. Success proves all others absent. */
    bool (*poll)(struct manager *manager, GArray *jobs, GError **error);

    /* Reaches every job that bears the token. It is no failure if there is none. */
    bool (*cancel)(struct manager *manager, const char *token, GError **error);

    bool (*nodes)(struct manager *manager, struct capacity *capacity, GError **error);

    /* The rest are NULL where the manager has no such thing. */

    /* Reaches the runner alone. */
    bool (*signal)(struct manager *manager, const char *token, int signal, GError **error);

    /* Both succeed if there is nothing left to do. `resume` also does, and leaves the job as it
     * is, while its CPUs are taken. */
    bool (*suspend)(struct manager *manager, const char *token, GError **error);
    bool (*resume)(struct manager *manager, const char *token, GError **error);

    bool (*queue)(struct manager *manager, struct local_queue *queue, GError **error);

    /* All of the manager's, Gridspan's too. Success proves all others absent. */
    bool (*reservations)(struct manager *manager, GArray *reservations, GError **error);

    /* Finds out, changing nothing, whether the gateway's account may reserve. */
    bool (*may_reserve)(struct manager *manager, bool *may, GError **error);

    /* Makes the reservation, or changes the one with its token to match. Safe to repeat. */
    enum reserve_result (*reserve)(struct manager *manager,
                                   const struct native_reservation *reservation, GError **error);

    /* Success proves it absent. Fails while jobs are in it, if the manager does. */
    bool (*unreserve)(struct manager *manager, const char *token, GError **error);
};

extern const struct adapter gridengine_adapter;
extern const struct adapter htcondor_adapter;
extern const struct adapter local_adapter;
extern const struct adapter lsf_adapter;
extern const struct adapter pbs_adapter;
extern const struct adapter slurm_adapter;

const struct adapter *adapter_find(const char *name, GError **error);

/* The adapter whose program is on the PATH, or else `local`. Of several, the first whose manager
 * answers. `variables` (NAME=VALUE) count before this process's own. */
const struct adapter *adapter_detect(char *const *variables);

/* Adds to `variables` those of this process by which the manager's commands are found and find it.
 */
GStrv adapter_keep_variables(const struct adapter *adapter, GStrv variables);

bool adapter_is_installed(const struct adapter *adapter, char *const *variables);

/* Borrows `settings` and `account`. */
struct manager *manager_open(const struct adapter *adapter, const struct manager_settings *settings,
                             const struct account *account, GError **error);
void manager_close(struct manager *manager);
DEFINE_OWNED(manager, manager_close)

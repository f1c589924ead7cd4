/* One attempt at this site: what is known of it, and what follows from that. No I/O and no clock.
 * Times are monotonic microseconds. The rules cited are those of docs/architecture.md.
 *
 * The main loop owns an attempt. Its tasks may read the order's token, job and spec, which never
 * change, and `unwanted` and `exited`. */
#pragma once

#include "adapters/adapter.h"
#include "gateway/probe.h"
#include "gateway/spool.h"

#include <stdatomic.h>

#define NO_POLL INT64_MAX

enum handover {
    HANDOVER_UNPREPARED,
    HANDOVER_PREPARED,
    HANDOVER_SUBMITTING,
    HANDOVER_PAST, /* the manager has it, or may have */
};

/* Of the claim's holder, or while there is none of any job with the token. */
enum presence { PRESENCE_UNKNOWN, PRESENCE_PRESENT, PRESENCE_HELD, PRESENCE_STUCK, PRESENCE_GONE };

/* What a poll has shown since the last command to suspend or resume. */
enum suspension { SUSPENSION_UNSEEN, SUSPENSION_OFF, SUSPENSION_ON };

struct sighting {
    enum presence presence;
    enum local_limit limit;
    char *detail;
    bool cancelled;
};

struct attempt {
    struct order *order;
    struct attempt_status status;
    atomic_bool unwanted; /* a submit that has not begun is to be skipped */
    atomic_bool exited;   /* likewise a cancel or a signal, unless it is a sweep */
    bool reported_counted;

    int64_t arrival;
    int64_t earliest_start; /* by this machine's clock; 0: unknown */
    int64_t node_ahead;     /* of this machine's clock, where the claim proves that it is off */
    bool admitted;          /* the site's rules have let it in */
    char *local_account;    /* set on admission, so tasks may read it; NULL: the gateway's */
    enum handover handover;
    bool intended;       /* the journal says that it may be submitted */
    bool accepted;       /* the manager took it from this process */
    bool awaits_journal; /* nothing may happen before the next commit */
    bool disowned;       /* the centre does not hold it live */
    bool acknowledged;   /* the centre has committed its end */
    bool finished;       /* the journal has its outcome: only clean-up is left */

    struct haul *haul;     /* its files at URLs; or NULL */
    bool awaits_downloads; /* all else is in its folder */
    bool awaits_uploads;
    bool kept; /* its folder is to stay, since its output is nowhere else */

    /* Why the site gives it back, if it does. */
    bool rejected;
    enum outcome rejected_as; /* withdrawn, refused or deferred */
    char *reason;

    char *eviction; /* why the gateway ends it even if it has started; or NULL */

    struct evidence evidence;
    int64_t exited_at;
    int64_t first_poll; /* the first that can prove it gone (rules 4 and 5), or NO_POLL */
    struct sighting sighting;
    bool lost;  /* the gateway won the result */
    bool swept; /* a cancel was tried after its end */

    bool awaits_probe; /* it failed quickly, and the site may be at fault */
    char *site_fault;  /* why it is; or NULL */
    char *node;        /* where a probe should run; or NULL */

    /* It keeps off the nodes of the admin's windows, up to this id, that begin before this time. */
    struct {
        int64_t last_id;
        int64_t until;
    } avoids;

    bool manager_busy;
    bool spool_busy;
    bool hurried; /* a plain cancel followed the one with a grace */
    int failures; /* in the spool */
    int64_t retry_at;
    int64_t look_at;
    int64_t cancelled_at; /* 0: not yet */
    int64_t control_at;   /* when the control file was last written */
    size_t controls_written;
    size_t controls_rung;

    /* Only what the gateway suspended does it resume, or report as suspended. */
    struct {
        int64_t since;      /* by the site's clock, journalled before the manager is asked; or 0 */
        int64_t earlier_ms; /* the length of those that are over */
        enum suspension seen;
        int resumes;        /* tried so far */
        int64_t first_poll; /* the first that can show what the last command did */

    } suspension;

    struct {
        bool busy;
        int64_t until;
        int64_t answered; /* the order's number that the centre last got a post for */
        int64_t offsets[2];
    } follow;

    struct {
        bool busy;
        bool failed;  /* the last look, in a way that may pass */
        bool settled; /* one began after its exit, and has ended */
        int tried;    /* the highest number that was stored, or never can be */
        int64_t look_at;
    } checkpoints;

    uint64_t version; /* rises with each change of `status` */
};

/* Takes the order. */
struct attempt *attempt_new(struct order *order);
void attempt_free(struct attempt *attempt);

/* What the log calls it. */
struct job_id_text attempt_label(const struct attempt *attempt);

enum spool_step {
    SPOOL_WAIT,
    SPOOL_PREPARE,
    SPOOL_DOWNLOAD,
    SPOOL_LOOK,
    SPOOL_WITHDRAW,
    SPOOL_WRITE_CONTROL,
    SPOOL_DECLARE_LOST,
    SPOOL_UPLOAD,
    SPOOL_COLLECT,
    SPOOL_FINISH,
    SPOOL_CLEAN,
};

enum manager_step {
    MANAGER_WAIT,
    MANAGER_INTEND,
    MANAGER_SUBMIT,
    MANAGER_CANCEL,
    MANAGER_RING,
    MANAGER_BEGIN_SUSPENSION,
    MANAGER_SUSPEND,
    MANAGER_RESUME,
    MANAGER_END_SUSPENSION
};

/* One step in the spool and one at the manager may be under way together, so that an attempt can
 * be withdrawn while its submit hangs. */
enum spool_step attempt_spool_step(const struct attempt *attempt, int64_t now);
enum manager_step attempt_manager_step(const struct attempt *attempt, int64_t now);

/* Whether to look for a new checkpoint, and store it. */
bool attempt_checkpoint_is_due(const struct attempt *attempt, int64_t now);

/* Whether it was given a grace, and whether it is to be ended without one. Both can be true. */
bool attempt_is_preempted(const struct attempt *attempt);
bool attempt_is_cancelled(const struct attempt *attempt);

/* Whether it is over at the manager, as far as the gateway can bring that about. */
bool attempt_has_left(const struct attempt *attempt);

/* When its time limit ends by the site's clock, leaving out a suspension that still lasts. */
int64_t attempt_deadline(const struct attempt *attempt);

/* The number of lines that its control file should have. */
size_t attempt_controls(const struct attempt *attempt);

/* What `jobs`, those of a poll that bear its token, say of it. The caller frees the detail. */
struct sighting attempt_sight(const struct attempt *attempt, const GPtrArray *jobs);

/* Of an attempt that a runner claimed, from its result and sighting. */
enum outcome attempt_outcome(const struct attempt *attempt);

/* Fills in that outcome, and all that goes with it. */
void attempt_judge(struct attempt *attempt);

/* Adds to its message those of its nodes that are down in `nodes`, the site's by name. */
void attempt_name_failed_nodes(struct attempt *attempt, const json_t *nodes);

/* What centre and gateway tell each other about one attempt. docs/protocol.md has the whole
 * exchange. Unknown fields are ignored. */
#pragma once

#include "common/job.h"
#include "common/manifest.h"
#include "common/spec.h"

enum {
    PROTOCOL_VERSION = 1,
    TOKEN_LENGTH = 32, /* hex digits */
    REPORT_MAX_ATTEMPTS = 500,
    REPORT_MAX_TEXT = 2000, /* a message is cut to this many bytes */
    ORDER_MAX_SIGNALS = 1000,
    CLOCK_TOLERANCE_MS = 2000, /* clocks that differ by more are corrected for */
    FOLLOW_LEASE_S = 60,
    LIVE_OUTPUT_MAX_POST = 1 << 20,   /* for each stream */
    LIVE_OUTPUT_MAX_BYTES = 64 << 20, /* for each stream; the rest comes with the result */
};

/* Text for a report: mended, and cut to REPORT_MAX_TEXT. NULL gives null. */
json_t *json_from_message(const char *text);

/* A field that must be a token. */
void reader_token(struct reader *in, const char *field, char token[static TOKEN_LENGTH + 1]);

/* Only ever moves down this list. */
enum order_want {
    WANT_RUN,
    WANT_WITHDRAW, /* unless it has started */
    WANT_CANCEL,
};
extern const char *const order_want_names[];

/* What should be true of an attempt. */
struct order {
    char token[TOKEN_LENGTH + 1];
    struct job_id job;
    int attempt; /* from 1 */
    char *user;
    char *account; /* or NULL */
    char *queue;
    char part[TOKEN_LENGTH + 1]; /* of the reservation that it runs in; or empty */
    enum order_want want;
    bool accepted;   /* the site acknowledged it before: if its journal lacks it, never submit */
    int64_t grace_s; /* for WANT_CANCEL, between the signal and the kill; -1: the gateway's own */
    bool suspend;
    GStrv signals;     /* names of all signals so far; each is delivered once */
    int64_t follow;    /* when it changes, send live output for FOLLOW_LEASE_S */
    struct spec *spec; /* with a name, a time and the site's default memory filled in */

    char *checkpoint; /* the file set that it resumes from; or NULL */
};

void order_free(struct order *order);
DEFINE_OWNED(order, order_free)

struct order *order_from_json(const json_t *json, GError **error);

/* Whether files must come from the centre before it can start. */
bool order_has_files(const struct order *order);

/* Only ever moves down this list. */
enum phase {
    PHASE_PREPARING, /* journalled; inputs are on their way */
    PHASE_QUEUED,    /* given to the manager */
    PHASE_RUNNING,   /* a runner holds the start claim */
    PHASE_EXITED,    /* its CPUs are free; its output is on its way */
    PHASE_ENDED,
};
extern const char *const phase_names[];

/* The latest of an attempt's checkpoints that is whole at the centre. */
struct stored_checkpoint {
    int number;                  /* rises within the attempt; 0: there is none */
    char files[HASH_LENGTH + 1]; /* a file set's id */
};

/* What is true of an attempt. Times are by the site's clock. */
struct attempt_status {
    char token[TOKEN_LENGTH + 1];
    enum phase phase;
    bool counted;   /* the node counters, as of this report, include it */
    bool suspended; /* and the counters show its CPUs as free */
    char *local_id; /* or NULL */
    char *nodes;    /* as the manager writes them; or NULL */
    int64_t started_at;

    /* In the end the cause, where outcome and status do not say it; before, how a transfer fares.
     */
    char *message; /* or NULL */

    struct stored_checkpoint checkpoint;
    char *checkpoint_error; /* why a later one could not be stored; or NULL */

    /* For PHASE_ENDED. */
    enum outcome outcome;
    int exit_code; /* -1: none */
    int signal;    /* 0: none */
    int64_t finished_at;
    int64_t peak_memory_kib;
    int64_t cpu_ms;
    json_t *outputs;    /* a file set's id, or transfer_inline(); or NULL */
    char *output_error; /* why not all output could be stored, which fails the job; or NULL */
};

void attempt_status_clear(struct attempt_status *status);
json_t *attempt_status_to_json(const struct attempt_status *status);

/* Clear the status afterwards, also on failure. */
bool attempt_status_from_json(const json_t *json, struct attempt_status *status, GError **error);

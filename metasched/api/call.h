/* One request, as its handler sees it. A handler is a plain blocking function. */
#pragma once

#include "common/job.h"
#include "metasched/api/centre.h"
#include "metasched/api/credential.h"
#include "metasched/store/wake.h"

enum { CALL_MAX_IDS = 5000, DESCRIPTION_MAX_BYTES = 1000, SHARES_MAX = 1000000000 };

struct call {
    const struct centre *centre;
    struct MHD_Connection *connection; /* suspended while a worker has the call */
    const struct route *route;
    char *parameter;   /* the {id} or {name} of its path */
    GHashTable *query; /* of strings */
    GByteArray *body;
    const struct certificate *certificate; /* the federation's own, verified; or NULL */
    const struct chain *chain;             /* any other certificate, not verified; or NULL */
    struct credential credential;
    const char *address; /* of the caller */
    int64_t arrived;     /* on the monotonic clock */

    /* Set for the handler. */
    struct store *store;
    struct member caller;
    json_t *json; /* the body; an empty object if there was none */
    int runs;     /* so far, not counting this one */

    /* Set by the handler, through the functions below. */
    GBytes *reply;
    const char *reply_type;
    unsigned reply_status;    /* of a success */
    GPtrArray *reply_headers; /* a name, then its value */

    /* If a reply is longer than `reply`, the handler is run again for each further piece. */
    int64_t reply_length;
    int64_t reply_offset; /* of that piece; set for the handler */
    json_t *memo;         /* what it keeps for its next run */

    struct topic topic;
    int64_t wait_until;
    struct errand *errand; /* to be run before the handler is again; see errands.h */
    int64_t question;      /* see ask.h */
    int64_t subject;       /* what it made on its first run */

    struct {
        int64_t record; /* of an operator's action; or 0 */
        bool withheld;  /* some of its request is not in it */
    } audit;
    int64_t worked_us; /* with a worker or in line for one, but not parked */

    GError *failure;
    char *refusal; /* see gate_refuse() */
};

typedef bool (*handler)(struct call *call, GError **error);

struct call *call_new(const struct centre *centre, struct MHD_Connection *connection);
void call_free(struct call *call);

/* Takes `json`. NULL stands for a failure whose error is set, and gives false. */
bool reply(struct call *call, json_t *json);
bool reply_field(struct call *call, const char *field, json_t *json);
bool reply_done(struct call *call);

/* It is sent with a failure too. */
void reply_header(struct call *call, const char *name, const char *value);

/* The first of that name, in any case, or NULL. */
const char *request_header(const struct call *call, const char *name);

/* Returns true if the handler should return without a reply, to be run again when the topic wakes
 * or `wait_ms` after the request arrived. Returns false once that time has passed. */
bool call_park(struct call *call, enum topic_kind kind, int64_t id, int64_t wait_ms);

const char *query_text(const struct call *call, const char *name);
bool query_int(const struct call *call, const char *name, int64_t min, int64_t max, int64_t *value,
               GError **error);
bool query_bool(const struct call *call, const char *name, bool *value, GError **error);
bool query_time(const struct call *call, const char *name, int64_t *time, GError **error);

/* The parameter "state", a list with commas, as a bit for each enum job_state. */
bool query_states(const struct call *call, unsigned *states, GError **error);

/* The field "ids", as an array of struct job_id. */
GArray *read_job_ids(struct reader *in);

/* Users' limits on connections and requests, and those of callers who are not signed in, in one API
 * process. Sites have none. Safe from any thread, and never waits for the database. */
#pragma once

#include "common/member.h"
#include "common/tunables.h"

struct throttle;

/* What one connection counts for. Start with zeros. One thread at a time. */
struct seat {
    int64_t member;          /* whose credential its request has, once that is known; or 0 */
    bool is_site;            /* that member */
    struct holder *holder;   /* the member for whom it is counted; or NULL */
    struct visitor *visitor; /* until it first has one */
    bool admitted;           /* its present request */
    int64_t bytes;           /* of that request and its reply */
};

/* `connections` is how many the process can have. */
struct throttle *throttle_new(unsigned connections);
void throttle_free(struct throttle *throttle);

/* It is a stranger's until a request is admitted, and may be shut to make room for later ones. */
void throttle_begin_connection(struct throttle *throttle, struct seat *seat, int socket,
                               const char *network);

/* Begins a request with a body of `bytes`. If the credential's holder and limits were learnt in
 * the last second, the request is judged at once. Otherwise it is not `admitted` yet. */
bool throttle_begin(struct throttle *throttle, struct seat *seat, const char *fingerprint,
                    int64_t bytes, GError **error);

/* Learns them, and judges the request. `limits` mean nothing for a site. */
bool throttle_admit(struct throttle *throttle, struct seat *seat, const char *fingerprint,
                    const struct member *member, const struct user_limits *limits, GError **error);

/* A credential that has been refused is a stranger's again. */
void throttle_forget(struct throttle *throttle, const char *fingerprint);

/* Judges a request of a stranger in `network`. */
bool throttle_stranger(struct throttle *throttle, const char *network, GError **error);

/* True about once a second: the caller then tells the strangers' rate anew. */
bool throttle_asks_rate(struct throttle *throttle);
void throttle_set_rate(struct throttle *throttle, int64_t requests_per_s);

void throttle_add_reply(struct throttle *throttle, struct seat *seat, int64_t bytes);
void throttle_end_request(struct throttle *throttle, struct seat *seat);
void throttle_end_connection(struct throttle *throttle, struct seat *seat);

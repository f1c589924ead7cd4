/* One attempt's files at URLs. Whoever holds the attempt's step in the spool may use its haul, so
 * one thread at a time; only `stop` and `progress` are for any. A try goes on from where the last
 * one ended, also in another process. The faults are those of link.h. */
#pragma once

#include "adapters/account.h"
#include "common/protocol.h"
#include "gateway/holdings.h"
#include "gateway/quota.h"
#include "gateway/urls/link.h"
#include "gateway/urls/shelf.h"

/* Another attempt is fetching the same file. */
#define FAULT_WAITING ERR_WRONG_STATE

struct haul {
    const struct order *order;
    GPtrArray *remotes; /* with the job's numbers filled in */
    const char *dir;    /* the gateway's */
    const struct account *account;
    struct shelf *shelf;
    struct holdings *holdings;
    struct quota *quota;
    int64_t born; /* monotonic */
    atomic_bool stop;

    /* Of the file that is arriving, for the main loop to tell now and then. */
    struct {
        _Atomic(const char *) path; /* or NULL */
        _Atomic int64_t length;
        _Atomic int64_t size;
        int64_t told_at;
    } progress;

    /* The site's rules as of this try. */
    struct link_terms terms;
    int64_t spool_bytes; /* 0: any */
    int64_t retries;

    int64_t failures; /* in a row that brought the file no further */
    int64_t retry_at; /* monotonic */
    unsigned at;      /* the remote that is being moved */
    int64_t furthest; /* the most bytes of its present file that a try has left in place */
    int64_t reserved; /* in the quota for that file */

    /* For choosing what goes home. */
    bool abandoned;  /* the files that have not been uploaded are not wanted */
    int64_t arrived; /* the modification time of inputs that the job has not changed; or 0 */
    json_t *sent;    /* the notes of the uploads, by the remotes' positions */
};

/* NULL if the job has no URLs. Borrows the order. The caller fills in the rest. */
struct haul *haul_new(const struct order *order);
void haul_free(struct haul *haul);

/* The note of the present remote: never NULL, and written as well as may be. */
json_t *haul_note(const struct haul *haul);
void haul_write_note(const struct haul *haul, const json_t *note);

/* A try has left this much of the present file in place. */
void haul_advance(struct haul *haul, int64_t bytes);
void haul_next_file(struct haul *haul);

bool haul_check_credentials(const struct remote *remote, GError **error);

/* Counts the fault. If it is not worth another try, its message says how many there were. */
bool haul_will_retry(struct haul *haul, GError **error);

/* download.c. ERR_TOO_LARGE: the spool could never hold an input. ERR_UNPLACEABLE: not now. */
bool haul_download(struct haul *haul, GError **error);

/* upload.c. Fails only if it is to be tried again; all else is in `sent`. */
bool haul_upload(struct haul *haul, GError **error);

/* homeward.c: what the transfers mean for the files that go to the centre. */

enum fate { FATE_USUAL, FATE_STAYS, FATE_GOES_HOME };

/* Marks the inputs as they are now; and finds that mark again, after the job. */
bool haul_mark_inputs(const struct haul *haul, GError **error);
void haul_recall_inputs(struct haul *haul);

/* Each takes a NULL haul. The texts are NULL if there is nothing to say. */
enum fate haul_fate(const struct haul *haul, const char *path, const struct stat *info);
const char *haul_failure(const struct haul *haul);
char *haul_remark(const struct haul *haul);

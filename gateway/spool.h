/* The gateway's side of the attempts' folders, whose files runner/layout.h lists. All that is read
 * from them is untrusted and bounded. Blocks, and is safe from any thread. */
#pragma once

#include "adapters/account.h"
#include "common/protocol.h"
#include "gateway/runner/layout.h"

/* After the token, at the top of the spool: a folder that is left for its user or the admin. */
#define SPOOL_KEPT_SUFFIX ".kept"

/* Begins the name of the file that binds a gateway to the spool. */
#define SPOOL_MARK_PREFIX "id-"

struct spool;

/* Makes the spool's folder if need be. */
bool spool_make(const struct account *account, GError **error);

/* Checks the spool's format, and puts the runner there: the built-in one, or the file `runner`. A
 * spool that is away is no failure. Borrows the account. */
struct spool *spool_open(const struct account *account, const char *runner, GError **error);
void spool_free(struct spool *spool);
DEFINE_OWNED(spool, spool_free)

const char *spool_runner(const struct spool *spool);

/* Whether it can take jobs. Puts back a runner that was purged. One thread at a time. */
bool spool_check(const struct spool *spool, GError **error);

/* Whether the file system makes hard links, without which no job could start. */
bool spool_check_links(const struct spool *spool, GError **error);

enum claimant { CLAIMANT_NONE, CLAIMANT_GATEWAY, CLAIMANT_RUNNER };

struct claim {
    enum claimant holder;
    char *local_id; /* NULL if the claim was damaged */
    int64_t run;
    char *nodes;
    int64_t started_at;
};

enum result_state {
    RESULT_ABSENT,
    RESULT_VOID, /* the gateway's, or damaged */
    RESULT_VALID,
};

struct result {
    enum result_state state;
    enum ending ending;
    int exit_code; /* -1: none */
    int signal;
    char *message;
    int64_t finished_at;
    int64_t peak_memory_kib;
    int64_t cpu_ms;
    bool spool_full;
    int64_t output_cut_at; /* the limit in bytes, if a stream passed it */
};

/* What an attempt's folder says. Start with zeros, and clear it also after a failure. */
struct evidence {
    struct claim claim;
    struct result result;
};

void evidence_clear(struct evidence *evidence);

bool spool_look(const struct spool *spool, const char *token, struct evidence *evidence,
                GError **error);

/* Tries to take the start claim, and looks. If the gateway holds it, the script can never run. */
bool spool_withdraw(const struct spool *spool, const char *token, struct evidence *evidence,
                    GError **error);

/* Tries to create the result, and looks. If it is not valid now, it never will be. */
bool spool_declare_lost(const struct spool *spool, const char *token, struct evidence *evidence,
                        GError **error);

/* Writes a file of the attempt from its start. */
bool spool_write(const struct spool *spool, const char *token, const char *name, enum access access,
                 GBytes *contents, GError **error);

/* Up to `limit` bytes of a file of the attempt. Empty if they cannot be read. */
GBytes *spool_read(const struct spool *spool, const char *token, const char *name, int64_t offset,
                   size_t limit);

/* The beginning of such a file on one line, for a message; or NULL if there is nothing. */
char *spool_quote(const struct spool *spool, const char *token, const char *name);

/* Removes the attempt's folder. Safe to repeat. */
bool spool_clean(const struct spool *spool, const char *token, GError **error);

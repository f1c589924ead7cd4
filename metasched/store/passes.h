/* Passes: the secrets that stand for a user, known here only by their hashes. */
#pragma once

#include "common/member.h"
#include "metasched/store/store.h"

enum pass_kind { PASS_LINK, PASS_SESSION, PASS_TOKEN };

/* Of each kind, for a user. The oldest link or session gives way, and a token is refused. */
enum { PASSES_MAX = 100 };

enum scope { SCOPE_READ, SCOPE_SUBMIT, SCOPE_MONITOR, SCOPE_ADMIN };
extern const char *const scope_names[];
bool scope_is_for_operators(enum scope scope);

/* What a pass ends with, at the latest. Each may be 0. */
struct ancestry {
    int64_t pass;
    int64_t identity; /* a rule */
    int64_t ends_by;
    char *certificate; /* an outside one in PEM. That of `pass` need not be repeated */
};

struct new_pass {
    enum pass_kind kind;
    const struct member *user;
    const char *secret_hash;
    const char *name; /* of a token */
    enum scope scope;
    int64_t lifetime_s;
    struct ancestry ancestry;
};

/* Returns {"name", "scope", "created_at", "expires_at", "used_at"}. */
json_t *pass_add(struct store *store, const struct new_pass *pass, GError **error);

enum standing { PASS_UNKNOWN, PASS_EXPIRED, PASS_GOOD };

struct pass {
    enum standing standing;
    int64_t id;
    struct member user;
    enum scope scope;
    int64_t expires_at;
    bool has_certificate;
};

/* Fails only if the database does. */
bool pass_find(struct store *store, enum pass_kind kind, const char *secret_hash, struct pass *pass,
               GError **error);

/* The outside certificate that it came of; empty if the pass has ended meanwhile. */
char *pass_certificate(struct store *store, int64_t id, GError **error);

/* Turns a link that is good into a session, once. Fails only if the database does. */
bool link_redeem(struct store *store, const char *link_hash, const char *session_hash,
                 int64_t lifetime_s, struct pass *session, GError **error);

/* These also end what the passes have made. */
bool pass_remove(struct store *store, int64_t id, GError **error);
bool sessions_remove(struct store *store, const struct member *user, GError **error);
bool token_remove(struct store *store, const struct member *user, const char *name, GError **error);

/* In the form of the API. */
json_t *tokens_list(struct store *store, const struct member *user, GError **error);

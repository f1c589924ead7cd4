/* Client certificates from outside authorities, and RFC 3820 proxies of them. */
#pragma once

#include "common/autoptr.h"
#include "common/json.h"

/* What a client has shown: its own certificate first, and then those above it. Nothing is known of
 * it but that the client holds the first one's key. */
struct chain;

struct chain *chain_new(void);
void chain_free(struct chain *chain);
DEFINE_OWNED(chain, chain_free)

/* Leaves out what is no certificate, unless it is the first: then it returns false. */
bool chain_add(struct chain *chain, const void *der, size_t size);

/* A chain of that one certificate, or NULL. */
struct chain *chain_from_pem(const char *pem);

/* Of the first. */
char *chain_fingerprint(const struct chain *chain);

/* Of the first that is no proxy. */
char *chain_subject(const struct chain *chain);

/* The earliest end of that one and its proxies, as far as they were shown in order. */
int64_t chain_expires_at(const struct chain *chain);

/* The outside authorities with their revocation lists. Once built, it is safe from any thread. */
struct outside_trust;

/* `rows` have `authority` (a name), `pem`, `crl` (PEM, or null) and `subjects` (the patterns of
 * those that it may certify, or null for any). */
struct outside_trust *outside_trust_new(const json_t *rows);
struct outside_trust *outside_trust_ref(struct outside_trust *trust);
void outside_trust_unref(struct outside_trust *trust);
DEFINE_OWNED(outside_trust, outside_trust_unref)

struct outsider {
    char *authority;
    char *subject;      /* see subject.h */
    bool limited;       /* one of its proxies is */
    char *certificate;  /* the holder's own, in PEM */
    int64_t expires_at; /* the earliest end of that one and its proxies */
};

void outsider_clear(struct outsider *outsider);
#define auto_outsider __attribute__((cleanup(outsider_clear))) struct outsider

/* Returns NULL if the chain is good at this time. Otherwise why not, in English, which is for the
 * audit log and not for the client. */
char *outside_verify(const struct outside_trust *trust, const struct chain *chain, int64_t now,
                     struct outsider *outsider);

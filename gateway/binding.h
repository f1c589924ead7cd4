/* Which spool is this gateway's. A folder that lacks an attempt's claim proves that the script has
 * not started only if it is the folder where the claim would have been made. So the spool bears a
 * random id, which the gateway's folder keeps too. */
#pragma once

#include "adapters/account.h"
#include "gateway/journal.h"

/* How old a running gateway lets its mark in the spool grow. */
enum { BINDING_REFRESH_S = 3600 };

/* Ties the account to the spool whose id `dir` keeps, present or not. */
bool binding_recall(struct account *account, const char *dir, GError **error);

/* The same, but it makes or takes another spool if `dir` keeps no id, or if that one is away and no
 * attempt is unfinished. */
bool binding_establish(struct account *account, const char *dir, struct journal *journal,
                       GError **error);

/* Keeps the id from looking unused to a site's purge of old files. */
void binding_refresh(const struct account *account);

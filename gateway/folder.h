/* The gateway's private folder. The admin's commands and a running gateway talk through its files,
 * which needs no socket and works from any machine that mounts it. */
#pragma once

#include "common/json.h"

#define FOLDER_SETTINGS "gateway.conf"
#define FOLDER_JOURNAL "journal"
#define FOLDER_PARTS FOLDER_JOURNAL "/parts" /* a journal of its own */
#define FOLDER_CACHE "cache"
#define FOLDER_DOWNLOADS "downloads" /* the cache of URLs */
#define FOLDER_TRANSFERS "transfers"
#define FOLDER_POOL "pool"
#define FOLDER_LOG "gateway.log"
#define FOLDER_SPOOL_ID "spool-id"
#define FOLDER_DRAINING "draining" /* a mark: the admin wants no new work */
#define FOLDER_STOP "stop"         /* a mark: the admin wants the running gateway to end */
#define FOLDER_LEFT "left"         /* a mark: the site has left its federation */

#define FOLDER_RELOAD "reload"   /* a mark: the admin waits for the settings to be read again */
#define FOLDER_EVICTED "evicted" /* holds a mark for each user who may have no job here */
#define EVICTED_ALL "_all"       /* in place of a user, whose name cannot begin so */

/* The absolute folder for the value of --dir, which may be NULL. */
char *folder_resolve(const char *option);
bool folder_is_service(const char *dir); /* that of gridspan-gateway.service */
bool folder_check_joined(const char *dir, GError **error);

/* Refuses a `sudo` that lacks the service's account, before it spends an invitation. */
bool folder_check_joiner(const char *option, GError **error);

/* If this is root, it becomes the folder's owner for good. Root would leave files that the gateway
 * cannot use, and look for the jobs of the wrong user. */
bool folder_become_owner(const char *dir, GError **error);

bool folder_has_mark(const char *dir, const char *mark);
bool folder_set_mark(const char *dir, const char *mark, bool present, GError **error);

/* The marks in FOLDER_EVICTED. */
GStrv folder_list_evicted(const char *dir);

bool folder_set_evicted(const char *dir, const char *user, bool evicted, GError **error);

/* Ends the drain and every eviction. */
bool folder_reopen(const char *dir, GError **error);

/* A hash of the settings file; NULL if it cannot be read. */
char *folder_settings_digest(const char *dir);

/* What the running gateway last said of itself. Writing is best effort, and reading never NULL. */
void folder_write_status(const char *dir, const json_t *status);
json_t *folder_read_status(const char *dir);

/* The last good output of the site's script for features and counters; empty if there is none. */
void folder_write_stock(const char *dir, const char *output);
GString *folder_read_stock(const char *dir);

/* The advisory locks, as the two keys that PostgreSQL's functions take. Private to the store. */
#pragma once

#define LOCK_SPACE "1735551332" /* "grid" in ASCII */
#define LOCK_LEADER_KEY "2"

#define LOCK_MIGRATIONS LOCK_SPACE ", 1"
#define LOCK_LEADER LOCK_SPACE ", " LOCK_LEADER_KEY
#define LOCK_CHARTER LOCK_SPACE ", 4"
#define LOCK_REVIEWS LOCK_SPACE ", 16"
#define LOCK_OPERATORS LOCK_SPACE ", 3"
#define LOCK_REFUSALS LOCK_SPACE ", 7"
#define LOCK_HOUSEKEEPING LOCK_SPACE ", 32"
#define LOCK_OUTBOX LOCK_SPACE ", 53"

/* With a user's id as the second key. */
#define LOCK_USER_SPACE "1735551333"

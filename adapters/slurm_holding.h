/* One of Slurm's reservations in detail, as it is or as it should be. No I/O. */
#pragma once

#include "adapters/adapter.h"

/* In place of a node's number of cores. */
enum { CORES_ALL = 0, CORES_UNLISTED = -1 };

struct holding {
    json_t *cores; /* by node, in Slurm's order. NULL: there is no such reservation */
    int64_t core_count;
    int64_t start_s;
    int64_t end_s;
    char *users; /* separated by commas, like the flags */
    char *flags;
};

void holding_clear(struct holding *holding);
#define auto_holding __attribute__((cleanup(holding_clear))) struct holding

/* Finds it in what `scontrol --oneliner show reservation` printed. */
struct holding holding_read(const char *listing, const char *name);

extern const char *const holding_node_columns[];

/* The cores that give the booked nodes their CPUs, from sinfo's rows. Changes `text`. A node that
 * Slurm lacks is ERR_NOT_FOUND. */
bool holding_measure(char *text, const char *separator, const GArray *booked,
                     struct holding *holding, GError **error);

bool holding_is_whole(const struct holding *holding);
bool holding_is_listed(const struct holding *holding); /* no node has CORES_UNLISTED */
bool holding_same_cores(const struct holding *a, const struct holding *b);

/* Whether it has a node of the list, which is as Slurm writes it; or NULL. */
bool holding_meets(const struct holding *holding, const char *nodes);

/* Separated by commas. */
char *holding_nodes(const struct holding *holding);
char *holding_core_counts(const struct holding *holding);

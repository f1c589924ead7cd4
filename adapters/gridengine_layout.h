/* How a Grid Engine cluster is set up, as qconf prints it, and how to ask it for room. No I/O.
 *
 * Grid Engine itself knows only slots. Memory, GPUs and whole hosts are consumables that a site may
 * have defined, and a job's shape is the rule of one of the site's parallel environments. */
#pragma once

#include "adapters/batch_output.h"

/* The runner keeps a job's time limit. Grid Engine's kills without warning, so it comes later. */
enum { GRIDENGINE_TIME_MARGIN_S = 60 };

struct consumable {
    char *name; /* NULL: the site has none */
    bool per_slot;
    double fallback; /* what a job takes that does not ask. Memory is in MiB */
};

struct cluster_queue {
    char *name;
    int64_t max_time_s; /* less the margin; 0: no limit */
    int64_t most_slots; /* on one host */
    GStrv environments;
};

/* Slots for each host, where an environment does not fix their number. */
enum { RULE_ONE_HOST = -1, RULE_FILL_UP = -2, RULE_ROUND_ROBIN = -3 };

struct environment {
    char *name;
    int64_t rule;
};

struct host {
    int64_t processors;
    struct resources total; /* `cpus` is 0 unless the host limits its slots */
};

struct layout {
    struct consumable memory;
    struct consumable gpus;
    char *exclusive;           /* the complex that takes a host whole, or NULL */
    GArray *queues;            /* of struct cluster_queue */
    GArray *environments;      /* of struct environment, the preferred first */
    GHashTable *hosts;         /* names to struct host */
    int64_t duration_offset_s; /* how long before a reservation ends its jobs are killed */
};

/* Shared by threads, and not changed once it is read. */
struct layout *layout_new(void);
struct layout *layout_ref(struct layout *layout);
void layout_unref(struct layout *layout);
DEFINE_OWNED(layout, layout_unref)

/* From qconf's -sc, -ssconf, -se, -sq and -sp. The complexes come first. */
bool layout_read_complexes(struct layout *layout, const char *text, GError **error);
bool layout_read_scheduler(struct layout *layout, const char *text, GError **error);
bool layout_read_hosts(struct layout *layout, const char *text, GError **error);
bool layout_read_queues(struct layout *layout, const char *text, GError **error);
bool layout_read_environment(struct layout *layout, const char *text, GError **error);

/* Adds the queues as partitions, whose limits say what shapes they can run. */
void layout_add_partitions(const struct layout *layout, struct capacity *capacity);

/* Such as "1.5G" in MiB, where small letters count in thousands. 0 for anything else. */
double gridengine_mib(const char *text);

/* The options of qsub for the request in one of `queues`, or in any if that is empty.
 * NULL if the site has no means to give it. */
GStrv layout_options(const struct layout *layout, const struct request *request,
                     char *const *queues, GError **error);

/* Those of qrsub, but for its name and times. */
GStrv layout_reservation_options(const struct layout *layout,
                                 const struct native_reservation *reservation, GError **error);

/* Reading the XML of qstat and qrstat, whose times must be in UTC. No I/O. */
#pragma once

#include "adapters/gridengine_layout.h"

/* From qstat: adds the jobs of `owners` that bear a token. */
bool gridengine_read_jobs(const char *text, const char *owners, GArray *jobs, GError **error);

/* Whether the job waits because Grid Engine could not start it. */
bool gridengine_is_in_error(const struct local_job *job);

/* From qstat -g d: counts all other jobs. */
bool gridengine_read_queue(const char *text, const char *owners, struct local_queue *queue,
                           GError **error);

/* From qstat -f -r: the hosts of the layout's queues, with what jobs of any queue take of them. */
bool gridengine_read_nodes(const char *text, const struct layout *layout, const char *owners,
                           struct capacity *capacity, GError **error);

struct advance_reservation {
    char *id;
    char *owner;
    char *account;
    struct site_reservation window; /* `nodes` and `cpus` come only from qrstat -ar */
    bool dying;                     /* it is deleted, and its jobs are being killed */
    GStrv options; /* of qrsub, but for name, account and times, to make it again */
};

/* An array of struct advance_reservation that frees the strings. */
GArray *gridengine_read_reservations(const char *text, GError **error);

extern const struct submit_replies gridengine_submit_replies;

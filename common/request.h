/* What a job asks for, in the shape in which it was asked: all that decides where it may run. */
#pragma once

#include "common/json.h"
#include "common/text.h"

enum {
    REQUEST_MAX_NODES = 100000,
    REQUEST_MAX_CPUS = 10000000,
    REQUEST_MAX_GPUS = 100000,
    REQUEST_MAX_SITES = 1000,
    REQUEST_MAX_NEEDS = 32, /* features, and likewise counters, licences and datasets */
    FEATURE_MAX_BYTES = 255,
};

enum { LICENCE_MAX_COUNT = 1000000000 };

#define COUNTER_MAX (INT64_C(1) << 40)

/* How much a job uses up of a licence, or of one of a site's own counters. Sizes are in MiB. */
struct counter_need {
    char name[NAME_MAX_LENGTH + 1];
    int64_t amount;
};

enum memory_scope { MEMORY_PER_NODE, MEMORY_PER_CPU, MEMORY_PER_GPU };
enum gpu_scope { GPUS_PER_NODE, GPUS_PER_TASK, GPUS_PER_JOB };

struct request {
    int nodes;          /* 0: as many as the tasks need */
    int tasks;          /* at least 1, and at least `nodes` */
    int tasks_per_node; /* the most on one node; 0: no limit */
    int cpus_per_task;
    int64_t memory_mib; /* 0: the site's memory for each CPU */
    enum memory_scope memory_per;
    int gpus;
    enum gpu_scope gpus_per;
    int64_t time_s; /* 0: the centre fills in the default */
    bool exclusive; /* takes its nodes whole */
    char *in_place; /* the folder to run in, as the submitter sees it; or NULL */
    GStrv storage;  /* NAME=PATH: where that folder lies within each storage that has it */
    GStrv sites;    /* NULL or empty: any */
    GStrv exclude_sites;
    int64_t reservation; /* its id, or 0 */
    GStrv features;      /* NAME or NAME=VALUE, which the site must have; may be NULL */
    GArray *counters;    /* of struct counter_need; may be NULL. Copies share it */
    GArray *licences;    /* of the federation's; like `counters`, with names in lower case */
    GStrv datasets;      /* which the site must have; may be NULL */
    char *application;   /* NAME/VERSION, which the site must have; or NULL */
    GStrv origins;       /* of its URLs, which the site must allow; may be NULL */

    /* Whose it is, for sites' rules. Borrowed, NULL where unknown, and not part of its JSON. */
    const char *user;
    const char *account;
    const char *queue;

    uint32_t inputs_key; /* the engine's, to tell jobs apart by their inputs; not in its JSON */
};

#define REQUEST_INIT ((struct request){.tasks = 1, .cpus_per_task = 1})

void request_copy(struct request *to, const struct request *from);
void request_clear(struct request *request);
#define auto_request __attribute__((cleanup(request_clear))) struct request

/* In place of any need of that name. */
void request_set_counter(struct request *request, const char *name, int64_t amount);
int64_t request_counter(const struct request *request, const char *name); /* 0: it needs none */

/* The same for the federation's licences. */
void request_set_licence(struct request *request, const char *name, int64_t count);
int64_t request_licence(const struct request *request, const char *name);

/* Adds what `text` lists as NAME[:COUNT],... to the licences that the request has. */
bool request_add_licences(struct request *request, const char *text, GError **error);

/* For `counters` and `licences`, which may be NULL. */
size_t needs_count(const GArray *needs);
const struct counter_need *needs_at(const GArray *needs, size_t index);

/* A count, or a size in MiB. */
bool parse_counter_amount(const char *text, int64_t *amount, GError **error);

/* NAME or NAME=VALUE, where the value is printable and has no space or comma. */
bool feature_check(const char *feature, GError **error);

guint request_hash(const struct request *request);
bool request_equal(const struct request *a, const struct request *b);

/* Refuses numbers that contradict each other or pass the limits. */
bool request_check(const struct request *request, GError **error);

/* Over all nodes, counting the fewest nodes where the request leaves their number open. */
int64_t request_cpus(const struct request *request);
int64_t request_gpus(const struct request *request);
int64_t request_memory_mib(const struct request *request); /* 0 if not stated */

/* Such as "8 CPUs on 2 nodes, 4G of memory per node, 1h". */
char *request_describe(const struct request *request);

json_t *request_to_json(const struct request *request);

/* NULL gives REQUEST_INIT. Clear the request afterwards, also on failure. */
bool request_from_json(const json_t *json, enum unknown_fields unknown, struct request *request,
                       GError **error);

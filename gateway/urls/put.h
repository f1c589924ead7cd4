/* Storing one file at a URL, so that it appears whole or not at all where the server allows. */
#pragma once

#include "gateway/urls/haul.h"

struct put {
    struct haul *haul;
    struct link *link;
    const struct remote *remote;
    const char *suffix; /* of the remote's URL, escaped */
    int fd;
    int64_t size;
    json_t *note; /* the remote's. Its "partial" is this file's, and is written as that changes */
};

/* Goes on from what an earlier try left at the server, and removes that. */
struct put_ops {
    bool (*send)(const struct put *put, GError **error);
    void (*abandon)(const struct put *put); /* may be NULL */
};

extern const struct put_ops s3_put, sftp_put;

/* libmicrohttpd's callbacks: one request from its headers to its reply. */
#pragma once

#include "metasched/api/deadlines.h"
#include "metasched/api/dispatcher.h"
#include "metasched/api/facade.h"

#include <microhttpd.h>

/* The first argument of each callback. */
struct service {
    const struct centre *centre;
    struct dispatcher *dispatcher;
    struct deadlines *deadlines;
    struct facade *facade;
};

void exchange_connection(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_ConnectionNotificationCode code);
enum MHD_Result exchange_advance(void *context, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *data,
                                 size_t *size, void **slot);
void exchange_end(void *context, struct MHD_Connection *connection, void **slot,
                  enum MHD_RequestTerminationCode code);

/* For dispatcher_start(). */
void exchange_resume(void *connection);

/* g_autoptr() for struct tags: `DEFINE_OWNED(spec, spec_free)`, then `owned(spec) x = ...`. */
#pragma once

#include <glib.h>

#define DEFINE_OWNED(tag, destroy)                                                                 \
    static inline void tag##_release_owned(struct tag **pointer)                                   \
    {                                                                                              \
        if (*pointer)                                                                              \
            destroy(*pointer);                                                                     \
    }

/* Holds a GMutex to the end of the scope. */
#define HOLD_LOCK(mutex) G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(mutex)

#define owned(tag) __attribute__((cleanup(tag##_release_owned))) struct tag *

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

/* An array that clears its items when they are removed. New items are zeroed. */
static inline GArray *owning_array_new(size_t item_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, TRUE, (guint)item_size);

    g_array_set_clear_func(array, clear);
    return array;
}

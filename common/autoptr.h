/* g_autoptr() for struct tags: `DEFINE_OWNED(spec, spec_free)`, then `owned(spec) x = ...`. */
#pragma once

#include <glib.h>

#define DEFINE_OWNED(tag, destroy)                                                                 \
    static inline void tag##_release_owned(struct tag **pointer)                                   \
    {                                                                                              \
        if (*pointer)                                                                              \
            destroy(*pointer);                                                                     \
    }

#define owned(tag) __attribute__((cleanup(tag##_release_owned))) struct tag *

/* Lists of nodes as managers write them, such as "a,rack[1-2]n[01-03,07]". No I/O. */
#pragma once

#include <glib.h>

/* The names, in order. Empty if the text is no such list, or has more nodes or longer names than a
 * site may. */
GPtrArray *hostlist_expand(const char *text);

/* The reverse. It keeps the order, so only neighbours are joined. */
char *hostlist_shorten(const GPtrArray *list);

/* The folder of a private federation.
 *
 *   federation.json   its port and sites
 *   client.conf       signs in the first operator
 *   run/ log/ lock/   a file for each part
 *   state/            bin/, centre/ and sites/NAME/: all that the parts themselves use
 *
 * Only centre/, home/ and the sites' folders belong to other accounts, and the caller never opens
 * a file below those. If root's accounts cannot reach the folder, state/ is a link to one that
 * they can. */
#pragma once

#include "cli/up/account.h"
#include "common/autoptr.h"

struct layout {
    char *dir;           /* absolute, without links */
    char *client_config; /* DIR/client.conf */
    int lock;            /* keeps out other `grid up` and `grid down` */

    /* From layout_prepare() on. */
    char *state;
    char *centre_dir;
    char *home; /* HOME of the jobs */
    char *metasched;
    char *gateway;
    struct account centre;
    struct account jobs;
};

enum layout_mode { LAYOUT_EXISTING, LAYOUT_CREATE };

/* Waits for the lock. `dir` may be NULL for the default. */
struct layout *layout_open(const char *dir, enum layout_mode mode, GError **error);
void layout_free(struct layout *layout);
DEFINE_OWNED(layout, layout_free)

/* Makes the accounts and state/, and copies there the programs that lie beside the caller's own. */
bool layout_prepare(struct layout *layout, GError **error);

/* The command that stops the federation, quoted for a shell. */
char *layout_down_command(const struct layout *layout);

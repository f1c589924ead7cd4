/* The portal's files, as the build found them. */
#pragma once

struct portal_file {
    const char *path; /* under portal/ */
    const char *type;
    const char *etag; /* with its quotes */
    const char *text;
};

/* Ends with an entry whose path is NULL. */
extern const struct portal_file portal_files[];

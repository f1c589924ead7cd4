/* Settings files: GLib key files, read whatever their line ends, byte-order mark or case. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"

struct settings;

/* `known` lists "section.key" in lower case, NULL-terminated; anything else in the file is refused
 * by line. "section.*" allows any key there, and keeps the keys' case. */
struct settings *settings_load(const char *path, const char *const *known, GError **error);
void settings_free(struct settings *settings);
DEFINE_OWNED(settings, settings_free)

/* The value as written, with no escapes; NULL if it is absent or empty. Borrowed. */
const char *settings_text(const struct settings *settings, const char *name);

/* A relative path counts from the file's folder. NULL if absent. */
char *settings_path(const struct settings *settings, const char *name);

/* Items separated by ; or , and empty if absent. */
GStrv settings_list(const struct settings *settings, const char *name);

/* KEY=VALUE for each key of a "section.*". */
GStrv settings_section(const struct settings *settings, const char *section);

/* Turns an error about the value of `name` into one that names the file and the line. */
void settings_blame(const struct settings *settings, const char *name, GError **error);

/* Replaces a private file (mode 0600) atomically and durably, making its folder if need be. */
bool settings_write(const char *path, const char *text, GError **error);

/* Refuses a line with a no-break space. Text from a web page has them, and unseen they would become
 * part of a key or a value. The error does not quote the line. */
bool settings_check_spaces(const char *line, GError **error);

/* The centre's settings file, and the first steps that its commands share. */
#pragma once

#include "metasched/store/schema.h"

/* From the command line. Any may be NULL. */
struct setup {
    char *config;
    char *database;
    char *listen;
    char *plugins;
};

void setup_clear(struct setup *setup);
#define auto_setup __attribute__((cleanup(setup_clear))) struct setup

/* Fills what the command line left unsaid from the settings file. With a database given and no
 * file named, none is read. */
bool setup_load(struct setup *setup, GError **error);

/* Makes a federation, writes the settings file, and returns the first operator's invitation. */
json_t *setup_init(struct setup *setup, const char *url, const char *operator_name, GError **error);

json_t *setup_invite(const struct setup *setup, const char *user, GError **error);

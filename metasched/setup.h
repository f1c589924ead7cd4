/* The centre's settings file, and the first steps that its commands share. */
#pragma once

#include "metasched/notifications/outlets.h"
#include "metasched/store/store.h"

/* From the command line. Any may be NULL. */
struct setup {
    char *config;
    char *database;
    char *listen;
    char *plugins;
    char *name;
    char *portal_certificate; /* from the file alone, like the next */
    char *portal_key;
    struct outlets outlets; /* only from the settings file, for the API */
    bool sends;             /* whether to read those */
};

void setup_clear(struct setup *setup);
#define auto_setup __attribute__((cleanup(setup_clear))) struct setup

#define TEXT_OPTION(name, target, description, argument)                                           \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME, target, description, argument                           \
    }
#define SETUP_OPTIONS(setup)                                                                       \
    TEXT_OPTION("config", &(setup).config, N_("The centre's settings file"), "FILE"),              \
        TEXT_OPTION("database", &(setup).database, N_("The PostgreSQL database"), "URL")

/* Fills what the command line left unsaid from the settings file. With a database given and no
 * file named, none is read. */
bool setup_load(struct setup *setup, GError **error);

/* The same, and connects to the federation's database. */
struct store *setup_connect(struct setup *setup, GError **error);

/* Writes a settings file for `database`. Leaves alone one that names it already, and refuses one
 * that names another. */
bool setup_write(struct setup *setup, bool *written, GError **error);

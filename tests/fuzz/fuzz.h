/* What the fuzz targets share. A target defines fuzz_target(), and aborts when a rule is broken. */
#pragma once

#include "common/json.h"

/* `input` is the target's own copy, which it may change. */
void fuzz_target(GString *input);

/* The way in, for libFuzzer and for replay.c. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct fuzz_case {
    const char *name;
    void (*run)(char *text);
};

/* Gives the rest of the input to the case that its first line names. Any other first line stands
 * for some case too, so that no input is wasted. */
void fuzz_choose(const struct fuzz_case *cases, size_t count, GString *input);

/* Takes the next of the texts that form feeds separate; "" when there are no more. */
char *fuzz_next(char **rest);

/* Returns `succeeded`, after checking that there is an error exactly on failure, and one that can
 * be shown and sent. Clears it. */
bool fuzz_outcome(bool succeeded, GError **error);

/* The document, or NULL if it is none. */
json_t *fuzz_json(const char *text, size_t size);

/* Checks that both would travel as the same text. Takes the references. */
void fuzz_same_json(json_t *a, json_t *b);

/* A folder that is removed when the process exits, and a file in it with those contents. */
const char *fuzz_folder(void);
char *fuzz_file(const char *name, const char *contents, size_t size);
void fuzz_empty_folder(void);

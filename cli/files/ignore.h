/* What staging leaves out: dotfiles, and the matches of patterns written as in .gitignore. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"

struct ignore;

/* `text` is normalised already. */
struct ignore *ignore_parse(const char *text);

/* An absent file has no patterns. */
struct ignore *ignore_load(const char *path, GError **error);

void ignore_free(struct ignore *ignore);
DEFINE_OWNED(ignore, ignore_free)

/* Judges the last part of a relative path; the caller has judged its parents. */
bool ignore_matches(const struct ignore *ignore, const char *path, bool is_folder);

/* What the reader of one batch manager's directives is given, and what it may use. */
#pragma once

#include "common/script/script.h"

struct directive {
    int line;
    const char *text; /* what follows the prefix */
};

/* Fills in the script from an array of struct directive. */
typedef bool (*dialect_reader)(struct script *script, const GArray *directives, GError **error);

enum { MIB = 1 << 20 };

/* An option is passed over only if the job computes the same without it. */
enum treatment { HONOURED, PASSED_OVER, REFUSED };

/* Where a # that is not quoted begins a comment. */
enum comments { COMMENTS_ANYWHERE, COMMENTS_BETWEEN_WORDS };

/* Splits at spaces. Quotes and backslashes protect. An error names the line. */
GStrv directive_split(const struct directive *directive, enum comments comments, GError **error);

/* Makes `word` what is `written`, for messages. One that is no option stays behind the option
 * before it, which is the likely cause. */
void directive_begin_option(GString *written, const char *word);

/* The error for a word that is neither an option nor its value. Returns false. */
bool directive_refuse_stray(const char *word, GError **error);

/* Such as "line 3: -n 4". What stands on no line of the script has no number. */
char *directive_quote(int line, const char *written);

/* Puts that before the error's message. Returns false. */
bool directive_blame(int line, const char *written, GError **error);

/* Adds a note or a refusal about what is `written` on a line. For HONOURED, `text` is a remark. */
void directive_say(struct script *script, int line, const char *written, enum treatment treatment,
                   const char *text);

/* Says that the note which was added last is about this name from the script's home cluster. */
void directive_name_home(struct script *script, enum home_kind kind, int line, const char *name);

/* Whether the text matches a regular expression, in any case. */
bool directive_matches(const char *pattern, const char *text);

/* The groups of the first match, the whole first; NULL if there is none. All that the pattern has
 * are there, empty if they took no part. */
GStrv directive_groups(const char *pattern, const char *text);

bool directive_read_count(const char *text, int max, int *count, GError **error);

/* Fails unless the text matches. `expected` says in words what would. */
bool directive_check_form(const char *pattern, const char *text, const char *expected,
                          GError **error);

/* Reads a number, which may have a fraction, as that many of `unit` bytes. */
bool directive_read_bytes(const char *number, double unit, int64_t *bytes, GError **error);

/* The bytes in K, M, G, T or P, in any case, for a `base` of 1000 or 1024. 1 for "". */
double directive_unit(const char *prefix, int base);

/* Adds up numbers that are separated by - or :, the first of them counting `units[0]` seconds. */
bool directive_read_clock(const char *text, const int *units, int64_t *seconds, GError **error);

/* The script's time limit, of which 0 means that it wants none. */
void directive_set_time(struct script *script, int64_t seconds);

/* Reads "a,a-b,a-b:step%limit" into the script. No index may be below `lowest`. */
bool directive_read_array(struct script *script, const char *text, int lowest, GError **error);

/* Whether a job may have `more` dependencies than these. Ask before adding them. */
bool directive_check_parents(const GArray *dependencies, size_t more, GError **error);

/* Adds a dependency on `job`: a name, or an id in any dialect's form. `type` is in Slurm's terms,
 * and `job` is NULL for its singleton.
 * Returns why it cannot be honoured, or NULL. */
const char *directive_depend(struct script *script, const char *type, const char *job);

/* Sets NAME=VALUE, or passes on the submitter's NAME. Returns a remark, or NULL. */
const char *directive_set_variable(struct script *script, const char *variable);

/* Sets the mail addresses from a list with commas or spaces. Returns a remark, or NULL. */
const char *directive_mail_to(struct script *script, const char *list);

/* Asks for NAME or NAME=VALUE in place of any of that name. False if it cannot be a feature. */
bool directive_need_feature(struct script *script, const char *feature);

/* What there is to say of a name for stdout or stderr; or NULL. */
const char *directive_remark_on_output(const struct script *script, const char *name);

int64_t divide_up(int64_t amount, int64_t parts);

/* Of `count` parts that have so many bytes each, rounded up once. */
int64_t mib_of_all(int64_t bytes, int64_t count);

/* Makes a number that is too large for any request just so, and request_check() then names it. */
int saturate(int64_t number);

/* Reasons that the dialects share, marked with N_(). */
extern const char why_home[], why_queue[], why_account[], why_reservations[], why_layout[],
    why_tuning[], why_records[], why_chatter[], why_login[], why_environment[], why_full_time[],
    why_times[], why_identity[], why_input[], why_interactive[], why_command[], why_staging[],
    why_scripts[], why_expression[];

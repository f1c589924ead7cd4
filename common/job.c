/* Job ids, and the names of states and outcomes. */
#include "common/job.h"

#include "common/units.h"

#include <inttypes.h>

const char *const job_state_names[] = {"pending",   "held",      "dispatched", "running",
                                       "suspended", "completed", "failed",     "timeout",
                                       "cancelled", NULL};

const char *const outcome_names[] = {"completed", "failed",   "timeout", "out_of_memory",
                                     "cancelled", "evicted",  "lost",    "withdrawn",
                                     "refused",   "deferred", NULL};

static bool parse_part(const char *text, int64_t min, int64_t max, int64_t *value)
{
    return text && g_ascii_isdigit(*text) && parse_integer(text, min, max, value, NULL);
}

bool job_id_parse(const char *text, struct job_id *id, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "_", 2);
    int64_t element = NO_ELEMENT;

    if (!parse_part(parts[0], 1, INT64_MAX, &id->number) ||
        (parts[1] && !parse_part(parts[1], 0, INT32_MAX, &element))) {
        error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a job id"), text);
        error_hint(error, _("A job id is a number, such as 42. \"grid jobs\" lists yours."));
        return false;
    }
    id->element = (int32_t)element;
    return true;
}

struct job_id_text job_id_format(struct job_id id)
{
    struct job_id_text out;

    if (id.element == NO_ELEMENT)
        g_snprintf(out.text, sizeof out.text, "%" PRId64, id.number);
    else
        g_snprintf(out.text, sizeof out.text, "%" PRId64 "_%" PRId32, id.number, id.element);
    return out;
}

int job_id_compare(struct job_id a, struct job_id b)
{
    if (a.number != b.number)
        return a.number < b.number ? -1 : 1;
    return (a.element > b.element) - (a.element < b.element);
}

bool job_state_is_final(enum job_state state)
{
    return state >= JOB_COMPLETED;
}

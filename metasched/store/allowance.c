/* Totals move with each change, in its transaction, so a check never counts jobs or files.
 *
 * A user stores the chunks that they have uploaded, each once; the manifests of their sets; and
 * the scripts, variables, checkpoints and results of their jobs. */
#include "metasched/store/allowance.h"

#include "common/spec.h"
#include "common/units.h"
#include "metasched/store/inbox.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/locks.h"
#include "metasched/store/sql.h"

static int64_t own_or(const json_t *row, const char *column, int64_t usual)
{
    const json_t *own = json_object_get(row, column);

    return json_is_integer(own) ? json_integer_value(own) : usual;
}

void allowance_from_row(const json_t *row, struct user_limits usual, struct allowance *allowance)
{
    allowance->limits = (struct user_limits){own_or(row, "max_waiting_jobs", usual.waiting_jobs),
                                             own_or(row, "max_storage_mib", usual.storage_mib),
                                             own_or(row, "max_connections", usual.connections),
                                             own_or(row, "max_request_rate", usual.requests_per_s)};
    allowance->waiting_jobs = json_get_int(row, "waiting_jobs");
    allowance->stored_bytes = json_get_int(row, "stored_bytes");
}

static bool load(struct store *store, const struct user_limits *usual, struct allowance *allowance,
                 GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error, "SELECT" ALLOWANCE_OF("$1"), "i", allowance->user.id);

    allowance_from_row(row, *usual, allowance);
    return row != NULL;
}

bool allowance_load(struct store *store, const struct member *user, const struct tunables *settings,
                    struct allowance *allowance, GError **error)
{
    struct tunables read;

    allowance->user = *user;
    return (settings || live_settings_load(store, &read, error)) &&
           load(store, settings ? &settings->user_limits : &read.user_limits, allowance, error);
}

json_t *allowance_to_json(const struct allowance *allowance)
{
    const struct user_limits *limits = &allowance->limits;

    return json_pack(
        "{s:s, s:I, s:I, s:I, s:I, s:I, s:I}", "user", allowance->user.name, "waiting_jobs",
        (json_int_t)allowance->waiting_jobs, "stored_bytes", (json_int_t)allowance->stored_bytes,
        "max_waiting_jobs", (json_int_t)limits->waiting_jobs, "max_storage_mib",
        (json_int_t)limits->storage_mib, "max_connections", (json_int_t)limits->connections,
        "max_request_rate", (json_int_t)limits->requests_per_s);
}

bool allowance_check_jobs(const struct allowance *allowance, int64_t more, GError **error)
{
    if (allowance->waiting_jobs + more <= allowance->limits.waiting_jobs)
        return true;
    error_set(error, ERR_OVER_LIMIT, _("%s may have at most %ld waiting jobs"),
              allowance->user.name, (long)allowance->limits.waiting_jobs);
    error_detail(error, _("Pending or held now: %ld. Asked for: %ld more."),
                 (long)allowance->waiting_jobs, (long)more);
    error_hint(error,
               _("Wait for some to start, cancel some, or submit an array, which counts once. An "
                 "operator can raise user.max_waiting_jobs, or run \"grid admin user set %s "
                 "--max-waiting-jobs N\"."),
               allowance->user.name);
    return false;
}

bool allowance_check_bytes(const struct allowance *allowance, int64_t more, GError **error)
{
    if (allowance->stored_bytes + more <= allowance->limits.storage_mib << 20)
        return true;
    g_autofree char *limit = format_size(allowance->limits.storage_mib);
    g_autofree char *stored = format_bytes(allowance->stored_bytes);
    g_autofree char *asked = format_bytes(more);

    error_set(error, ERR_OVER_LIMIT, _("%s may store at most %s at the centre"),
              allowance->user.name, limit);
    error_detail(
        error,
        _("Inputs, scripts, checkpoints and results take %s now. Asked for: %s more. Files "
          "that were sent and that no job uses count until retention.uploads has passed."),
        stored, asked);
    error_hint(error,
               _("\"grid discard ID\" removes a finished job's files, and large ones can be staged "
                 "from a URL. An operator can raise user.max_storage, or run \"grid admin user set "
                 "%s --max-storage SIZE\"."),
               allowance->user.name);
    return false;
}

bool allowance_is_ample(const struct allowance *allowance, int64_t more)
{
    return allowance->waiting_jobs + more + BATCH_MAX_JOBS <= allowance->limits.waiting_jobs;
}

bool allowance_confirm_jobs(struct store *store, const struct allowance *before, int64_t added,
                            GError **error)
{
    struct allowance now = *before;

    if (added == 0 || allowance_is_ample(before, added))
        return true;
    if (!sql_run(store, error, "SELECT pg_advisory_xact_lock(" LOCK_USER_SPACE ", $1)", "n",
                 (int)before->user.id) ||
        !load(store, &before->limits, &now, error))
        return false;
    now.waiting_jobs -= added;
    return allowance_check_jobs(&now, added, error);
}

#define SET_LIMIT(column, value)                                                                   \
    " " column " = CASE WHEN " value "::bigint < 0 THEN " column " ELSE nullif(" value ", 0) END"

bool allowance_set(struct store *store, int64_t user, const struct user_limits *change,
                   GError **error)
{
    /* clang-format off */
    return sql_run(store, error,
                   "UPDATE members SET" SET_LIMIT("max_waiting_jobs", "$2") ","
                   SET_LIMIT("max_storage_mib", "$3") "," SET_LIMIT("max_connections", "$4") ","
                   SET_LIMIT("max_request_rate", "$5") " WHERE id = $1",
                   "iiiii", user, change->waiting_jobs, change->storage_mib, change->connections,
                   change->requests_per_s);
    /* clang-format on */
}

json_t *full_users_load(struct store *store, GError **error)
{
    g_autoptr(json_t) row = sql_row(store, error,
                                    "SELECT coalesce(json_object_agg(name, id), '{}') AS by_name"
                                    " FROM members WHERE storage_full_since IS NOT NULL"
                                    " AND removed_at IS NULL",
                                    "");

    return json_incref(json_object_get(row, "by_name"));
}

bool full_users_update(struct store *store, const struct tunables *settings, GError **error)
{
    return sql_run(store, error,
                   "UPDATE members"
                   " SET storage_full_since = CASE WHEN storage_full_since IS NULL THEN now() END"
                   " WHERE id = ANY (ARRAY(SELECT user_id" FULLNESS_DUE("$1") "))",
                   "i", settings->user_limits.storage_mib) &&
           inbox_add_charter(store, error);
}

bool totals_fold(struct store *store, GError **error)
{
    return sql_run(store, error,
                   "WITH left_over AS (DELETE FROM user_totals WHERE backend <> 0"
                   "  AND backend <> ALL (ARRAY(SELECT pid FROM pg_stat_activity)) RETURNING *)"
                   " INSERT INTO user_totals AS t SELECT user_id, 0, sum(waiting_jobs),"
                   " sum(stored_bytes) FROM left_over GROUP BY user_id" OR_ADD_TO_ROW,
                   "");
}

/* A question whose asker has gone is dropped when a later one is read. */
#include "metasched/store/questions.h"

#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

bool question_put(struct store *store, const json_t *question, int64_t *id, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "WITH asked AS (INSERT INTO questions (question) VALUES ($1) RETURNING id)"
                " INSERT INTO inbox (kind, id) SELECT 'question', id FROM asked RETURNING id",
                "j", question);

    wake_note(store, TOPIC_SCHEDULER, 0);
    *id = json_get_int(row, "id");
    return row != NULL;
}

json_t *question_collect(struct store *store, int64_t id, GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error, "DELETE FROM questions WHERE id = $1 AND answer IS NOT NULL RETURNING answer",
        "i", id);

    return json_incref(json_is_object(row) ? json_object_get(row, "answer") : row);
}

/* One that is still in the inbox is newer than what the scheduler knows, and waits. Each is taken
 * only once, so one that ends the scheduler cannot end the next one too. */
json_t *question_next(struct store *store, GError **error)
{
    return sql_row(
        store, error,
        "WITH old AS (DELETE FROM questions WHERE asked_at < now() - interval '30s')"
        " UPDATE questions SET taken = true WHERE id = (SELECT min(id) FROM questions"
        "  WHERE NOT taken AND asked_at >= now() - interval '30s'"
        "  AND id NOT IN (SELECT id FROM inbox WHERE kind = 'question')) RETURNING id, question",
        "");
}

bool question_answer(struct store *store, int64_t id, const json_t *answer, GError **error)
{
    wake_note(store, TOPIC_ANSWER, id);
    return sql_run(store, error, "UPDATE questions SET answer = $2 WHERE id = $1", "ij", id,
                   answer);
}

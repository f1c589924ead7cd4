/* The call remembers its question's id between runs. */
#include "metasched/api/ask.h"

#include "metasched/store/questions.h"
#include "metasched/store/services.h"

enum { PATIENCE_MS = 20000 };

enum asking ask(struct call *call, json_t *question, json_t **answer, GError **error)
{
    g_autoptr(json_t) asked = question;
    g_autoptr(json_t) found =
        call->question ? question_collect(call->store, call->question, error) : json_null();
    bool scheduled;

    *answer = NULL;
    if (json_is_object(found)) {
        *answer = g_steal_pointer(&found);
        return ASK_ANSWERED;
    }
    if (!found || !leader_exists(call->store, &scheduled, error) ||
        (scheduled && !call->question && !question_put(call->store, asked, &call->question, error)))
        return ASK_FAILED;
    return scheduled && call_park(call, TOPIC_ANSWER, call->question, PATIENCE_MS) ? ASK_PARKED
                                                                                   : ASK_ANSWERED;
}

static bool refuse_unanswered(GError **error)
{
    error_set(error, ERR_WRONG_STATE, _("this needs the scheduler, which does not answer"));
    error_hint(error, _("An operator can see in its log whether it runs."));
    return false;
}

enum asking ask_firmly(struct call *call, json_t *question, json_t **answer, GError **error)
{
    const enum asking asking = ask(call, question, answer, error);

    return asking != ASK_ANSWERED || *answer || refuse_unanswered(error) ? asking : ASK_FAILED;
}

bool scheduler_check(struct store *store, GError **error)
{
    bool scheduled;

    return leader_exists(store, &scheduled, error) && (scheduled || refuse_unanswered(error));
}

/* Putting dependencies into words. */
#include "metasched/store/obstacle.h"

#include "metasched/store/sql.h"

struct obstacle obstacle_from_json(const json_t *row)
{
    const int64_t number = json_get_int(row, "parent_job");
    const int64_t element = json_get_int(row, "parent_element");
    const int64_t culprit = json_get_int(row, "culprit");

    return (struct obstacle){row_enum(row, "type", dependency_type_names),
                             {number, (int32_t)MAX(element, NO_ELEMENT)},
                             {number, (int32_t)MAX(culprit, NO_ELEMENT)},
                             row_enum(row, "parent_state", job_state_names),
                             g_strcmp0(json_get_text(row, "standing"), "broken") == 0};
}

static const char *describe_end(enum job_state state)
{
    return state == JOB_COMPLETED ? _("completed")
           : state == JOB_FAILED  ? _("failed")
           : state == JOB_TIMEOUT ? _("timed out")
                                  : _("was cancelled");
}

char *obstacle_describe(const struct obstacle *obstacle)
{
    const char *const waits[] = {[DEPEND_AFTEROK] = _("it waits for job %s to complete"),
                                 [DEPEND_AFTERANY] = _("it waits for job %s to finish"),
                                 [DEPEND_AFTERNOTOK] = _("it waits for job %s to fail"),
                                 [DEPEND_AFTER] = _("it waits for job %s to start"),
                                 [DEPEND_AFTERCORR] =
                                     obstacle->parent.element == NO_ELEMENT
                                         ? _("its elements wait for those of job %s to complete")
                                         : _("it waits for job %s to complete")};
    struct job_id named = obstacle->parent;

    if (!obstacle->broken)
        return g_strdup_printf(waits[obstacle->type], job_id_format(named).text);
    if (obstacle->type == DEPEND_AFTERCORR)
        named.element = NO_ELEMENT;
    return g_strdup_printf(_("job %s %s, so the dependency %s:%s can no longer be met"),
                           job_id_format(obstacle->culprit).text, describe_end(obstacle->state),
                           dependency_type_names[obstacle->type], job_id_format(named).text);
}

/* Reading the audit log. No route changes it. */
#include "common/units.h"
#include "metasched/api/handlers.h"
#include "metasched/store/audit.h"

enum { PAGE_RECORDS = 100, PAGE_MAX_RECORDS = 1000 };

static bool read_choice(const struct call *call, const char *name, const char *const *choices,
                        const char **value, GError **error)
{
    g_autofree char *list = g_strjoinv(", ", (char **)choices);

    *value = query_text(call, name);
    return !*value || g_strv_contains(choices, *value) ||
           fail(error, ERR_INVALID_INPUT, _("\"%.100s\" is not one of: %s"), *value, list);
}

bool list_audit(struct call *call, GError **error)
{
    struct audit_filter filter = {.actor = query_text(call, "actor"),
                                  .address = query_text(call, "address"),
                                  .search = query_text(call, "search")};
    int64_t limit = PAGE_RECORDS;

    if (!read_choice(call, "kind", audit_kind_names, &filter.kind, error) ||
        !read_choice(call, "outcome", audit_outcome_names, &filter.outcome, error) ||
        !query_time(call, "from", &filter.from, error) ||
        !query_time(call, "to", &filter.to, error) ||
        !query_int(call, "after", 1, INT64_MAX, &filter.before, error) ||
        !query_int(call, "limit", 1, PAGE_MAX_RECORDS, &limit, error))
        return false;
    filter.limit = (int)limit;
    g_autoptr(json_t) records = audit_list(call->store, &filter, error);

    return records &&
           reply(call, json_pack("{s:O, s:s?}", "records", records, "next",
                                 json_get_text(json_array_get(records, (size_t)limit - 1), "id")));
}

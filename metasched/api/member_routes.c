/* What operators do alike to users and sites: add, change, invite, revoke and remove. */
#include "common/log.h"
#include "common/units.h"
#include "metasched/api/gate.h"
#include "metasched/api/handlers.h"
#include "metasched/api/invite.h"
#include "metasched/store/members.h"

enum grant { GRANT_UNSAID = -1, GRANT_USER, GRANT_OPERATOR };

static enum grant read_grant(struct reader *in, enum member_kind kind)
{
    const char *const names[] = {role_name(ROLE_USER), role_name(ROLE_OPERATOR), NULL};

    return kind == MEMBER_USER ? reader_enum(in, "role", names, GRANT_UNSAID) : GRANT_UNSAID;
}

static struct grants read_grants(struct reader *in, const char *field)
{
    const json_t *object = reader_object(in, field);
    struct grants grants = {json_get_text(object, "queue"), json_get_text(object, "account")};

    if (json_object_size(object) != (size_t)(grants.queue != NULL) + (grants.account != NULL))
        reader_reject(in, field, _("can name a \"queue\" and an \"account\", and no more"));
    return grants;
}

/* The change points to `hours`. */
static struct member_change read_change(struct reader *in, enum member_kind kind, int64_t *hours)
{
    static const char *const answers[] = {"default", "yes", "no", NULL};
    struct member_change change = {reader_text(in, "description", DESCRIPTION_MAX_BYTES)};

    if (kind == MEMBER_USER) {
        change.affiliation.account = reader_text(in, "account", NAME_MAX_LENGTH);
        change.affiliation.home_site = reader_text(in, "home_site", NAME_MAX_LENGTH);
        change.affiliation.shares = reader_int(in, "shares", 1, SHARES_MAX, 0);
        change.affiliation.reserving = RESERVING_DEFAULT + reader_enum(in, "reserve", answers, -1);
        *hours = reader_int(in, "max_reserved_cpu_hours", 0, INT32_MAX, -1);
        change.affiliation.max_reserved_cpu_hours = *hours >= 0 ? hours : NULL;
        change.limits.waiting_jobs = reader_int(in, "max_waiting_jobs", 0, INT32_MAX, -1);
        change.limits.storage_mib = reader_int(in, "max_storage_mib", 0, SIZE_MAX_MIB, -1);
        change.limits.connections = reader_int(in, "max_connections", 0, INT32_MAX, -1);
        change.limits.requests_per_s = reader_int(in, "max_request_rate", 0, INT32_MAX, -1);
    }
    return change;
}

static bool logged(const struct call *call, const char *deed, const struct member *member)
{
    log_info(NULL, member->kind == MEMBER_SITE ? member->name : NULL, "%s %s %s %s",
             call->caller.name, deed, member_kind_names[member->kind], member->name);
    return true;
}

static bool add(struct call *call, enum member_kind kind, GError **error)
{
    struct reader in = reader_begin(call->json, error);

    reader_require(&in, "name");
    const char *name = reader_text(&in, "name", SIZE_MAX);
    int64_t hours;
    const struct member_change details = read_change(&in, kind, &hours);
    struct member member = {.kind = kind, .is_operator = read_grant(&in, kind) == GRANT_OPERATOR};

    if (!reader_end(&in, UNKNOWN_REFUSED) || !text_check_name(name, error) ||
        (member.is_operator && !gate_check_lasting(call, error)))
        return false;
    g_strlcpy(member.name, name, sizeof member.name);
    return member_add(call->store, &member, &details, error) && logged(call, "added", &member) &&
           reply(call, invite(call->store, call->centre, &member, error));
}

static bool show(struct call *call, enum member_kind kind, GError **error)
{
    if (kind == MEMBER_SITE)
        return show_site(call, error);
    g_autoptr(json_t) users = users_list(call->store, call->parameter, error);

    if (users && json_array_size(users) == 0)
        return fail(error, ERR_NOT_FOUND, _("there is no user \"%.100s\""), call->parameter);
    return reply(call, json_incref(json_array_get(users, 0)));
}

static bool change(struct call *call, enum member_kind kind, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    int64_t hours;
    struct member_change details = read_change(&in, kind, &hours);
    const enum grant grant = read_grant(&in, kind);
    const bool is_operator = grant == GRANT_OPERATOR;
    struct member member;

    details.is_operator = grant == GRANT_UNSAID ? NULL : &is_operator;
    if (kind == MEMBER_USER) {
        details.affiliation.granted = read_grants(&in, "grant");
        details.affiliation.ungranted = read_grants(&in, "ungrant");
    }
    return reader_end(&in, UNKNOWN_REFUSED) &&
           member_find(call->store, kind, call->parameter, &member, error) &&
           (!is_operator || member.is_operator || gate_check_lasting(call, error)) &&
           member_change(call->store, &member, &details, error) &&
           logged(call, "changed", &member) && show(call, kind, error);
}

static bool invite_again(struct call *call, enum member_kind kind, GError **error)
{
    struct member member;

    return member_find(call->store, kind, call->parameter, &member, error) &&
           (!member.is_operator || gate_check_lasting(call, error)) &&
           reply(call, invite(call->store, call->centre, &member, error)) &&
           logged(call, "invited", &member);
}

static bool revoke_member(struct call *call, enum member_kind kind, GError **error)
{
    struct member member;

    return member_find(call->store, kind, call->parameter, &member, error) &&
           member_revoke(call->store, &member, error) && logged(call, "revoked", &member) &&
           show(call, kind, error);
}

static bool remove_member(struct call *call, enum member_kind kind, GError **error)
{
    struct member member;

    return member_find(call->store, kind, call->parameter, &member, error) &&
           (kind == MEMBER_USER || site_check_unbooked(call->store, &member, error)) &&
           member_remove(call->store, &member, error) && logged(call, "removed", &member) &&
           reply_done(call);
}

bool list_users(struct call *call, GError **error)
{
    return reply_field(call, "users", users_list(call->store, NULL, error));
}

#define FOR_BOTH_KINDS(verb, function)                                                             \
    HANDLER(verb##_user)                                                                           \
    {                                                                                              \
        return function(call, MEMBER_USER, error);                                                 \
    }                                                                                              \
    HANDLER(verb##_site)                                                                           \
    {                                                                                              \
        return function(call, MEMBER_SITE, error);                                                 \
    }

FOR_BOTH_KINDS(add, add)
FOR_BOTH_KINDS(change, change)
FOR_BOTH_KINDS(invite, invite_again)
FOR_BOTH_KINDS(revoke, revoke_member)
FOR_BOTH_KINDS(remove, remove_member)

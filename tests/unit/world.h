/* An engine on a virtual clock, with three accounts whose shares are 1:4:5. Users 1 and 2 have the
 * second and the third to themselves, and the others share the first. */
#pragma once

#include "metasched/engine/forecast.h"
#include "metasched/policies/lineup.h"
#include "tests/unit/check.h"

enum { ACCOUNTS = 3, USERS = 6 };
enum queue_id { NORMAL, URGENT, SCAVENGER, PAUSING };

struct world {
    struct charter *charter;
    struct lineup *lineup;
    struct engine *engine;
    int64_t now;
};

static inline int64_t account_of(int64_t user)
{
    return user <= 2 ? user + 1 : 1;
}

/* `settings` are KEY=VALUE separated by spaces, or NULL. */
static inline struct world *world_new(const char *settings)
{
    const struct queue_rules queues[] = {{NORMAL, g_strdup("normal"), 0},
                                         {URGENT, g_strdup("urgent"), 1},
                                         {SCAVENGER, g_strdup("scavenger"), -1, .borrows = true},
                                         {PAUSING, g_strdup("pausing"), -1, true}};
    g_auto(GStrv) words = g_strsplit_set(settings ? settings : "", " =", -1);
    struct world *world = g_new(struct world, 1);
    struct charter *charter = world->charter = charter_new();

    for (char **word = words; *word; word += 2)
        assert_true(tunables_set(&charter->tunables, tunable_find(word[0], NULL), word[1], NULL));
    g_array_append_vals(charter->queues, queues, G_N_ELEMENTS(queues));
    for (int64_t id = 1; id <= ACCOUNTS; id++)
        g_array_append_vals(
            charter->accounts,
            (&(struct holder){id, NO_ACCOUNT, id == 1 ? 1 : id + 2, g_strdup("account")}), 1);
    for (int64_t id = 1; id <= USERS; id++)
        g_array_append_vals(charter->users,
                            (&(struct holder){id, account_of(id), 1, g_strdup("user")}), 1);
    world->now = INT64_C(1000000000);
    world->lineup = lineup_new(&charter->tunables, NULL, NULL);
    world->engine = engine_new(charter, lineup_policies(world->lineup), CLOCK_VIRTUAL, world->now);
    return world;
}

static inline void world_free(struct world *world)
{
    engine_free(world->engine);
    lineup_free(world->lineup);
    charter_free(world->charter);
    g_free(world);
}
DEFINE_OWNED(world, world_free)

static inline void pass(struct world *world, int64_t seconds)
{
    world->now += seconds * 1000;
    engine_set_time(world->engine, world->now);
}

static inline struct site *plain_site(int64_t id, int nodes, struct resources each)
{
    struct site *site = site_new(id, "site");
    const struct node node = {.total = each, .free = each};

    site->bookable = true;
    for (int i = 0; i < nodes; i++) {
        g_array_append_val(site->nodes, node);
        g_ptr_array_add(site->node_names, g_strdup_printf("n%d", i));
    }
    return site;
}

static inline struct job_facts facts_of(const struct world *world, int64_t id, int64_t user,
                                        enum queue_id queue)
{
    return (struct job_facts){{id, NO_ELEMENT},        user,
                              account_of(user),        queue,
                              .queued_at = world->now, .may_requeue = true};
}

/* Such as "1@2 evict 3": each job at its site, and the victims. */
static inline char *cycle(struct world *world)
{
    static const char *const verbs[] = {"", "evict ", "suspend ", "resume "};
    g_autoptr(GArray) decisions = engine_cycle(world->engine, SIZE_MAX);
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < decisions->len; i++) {
        const struct decision *decision = &g_array_index(decisions, struct decision, i);

        g_string_append_printf(text, "%s%s%d", i ? " " : "", verbs[decision->kind],
                               (int)decision->job.id.number);
        if (decision->kind == DECIDE_START)
            g_string_append_printf(text, "@%d", (int)decision->site);
    }
    return g_string_free(text, FALSE);
}

static inline void end(struct world *world, int64_t site, int64_t id)
{
    engine_end_run(world->engine, site, (struct job_id){id, NO_ELEMENT});
}

/* One node, at a site called "s1", "s2" and so on. */
static inline struct site *named_site(int64_t id, int64_t cpus)
{
    struct site *site = plain_site(id, 1, (struct resources){cpus});

    g_free(site->name);
    site->name = g_strdup_printf("s%d", (int)id);
    return site;
}

/* What `grid why` has in that row of the sites. */
static inline char *why_not(const struct world *world, int64_t id, size_t row)
{
    auto_forecast forecast = {0};

    assert_true(forecast_waiting(world->engine, (struct job_id){id, NO_ELEMENT}, &forecast));
    return g_strdup(json_get_text(json_array_get(forecast.sites, row), "reason"));
}

/* Usage decays exponentially while running jobs add to it at a steady rate, so a node needs only
 * a value, a rate and the moment of that value. Nodes are brought up to date when they are read. */
#include "metasched/engine/shares.h"

#include <math.h>

/* The weight of the latest job in a user's typical run time. */
#define TYPICAL_WEIGHT 0.3
#define LEAST_PLEDGE 0.001 /* of a limit */

struct branch {
    struct gs_share view; /* first, so that one converts to the other */
    struct branch *parent;
    GPtrArray *children;
    double children_shares;
    const struct holder *holder;
    double rate;
    int64_t at;
    int64_t runs;
    struct past_usage past;   /* `user` is 0 in an account */
    struct standing standing; /* the last one asked for, which is in this queue: */
    int64_t standing_queue;
};

struct pair {
    int64_t first;
    int64_t second;
};

struct shares {
    const struct charter *charter;
    double lifetime_s; /* the half-life over ln 2 */
    GPtrArray *branches;
    GHashTable *by_owner;      /* user and account */
    GHashTable *user_loads;    /* by user and queue */
    GHashTable *account_loads; /* by account and queue */
    struct gs_queue *queues;   /* as in the charter */
};

static const struct holder top_holder = {.shares = 1, .name = ""};
static const struct holder removed_holder = {.shares = 1, .name = "(removed)"};

static guint hash_pair(const void *data)
{
    const struct pair *pair = data;

    return (guint)(pair->first * 1000003 + pair->second);
}

static gboolean same_pair(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct pair)) == 0;
}

static void branch_free(void *branch)
{
    g_ptr_array_unref(((struct branch *)branch)->children);
    g_free(branch);
}

static struct branch *find(const struct shares *shares, int64_t user, int64_t account)
{
    return g_hash_table_lookup(shares->by_owner, &(struct pair){user, account});
}

/* What names an account that is gone stands at the top. */
static struct branch *find_account(const struct shares *shares, int64_t account)
{
    struct branch *branch = find(shares, 0, account);

    return branch ? branch : find(shares, 0, NO_ACCOUNT);
}

static void set_value(const struct shares *shares, struct branch *branch, double value)
{
    branch->view.value = value;
    branch->view.favour = pow(1 + shares->charter->tunables.value_weight, value);
}

/* Children were added after their parents. Only users' own accounts count, since the others come
 * and go with their jobs. */
void shares_revalue(struct shares *shares)
{
    g_autofree double *sums = g_new0(double, shares->branches->len);
    g_autofree int *users = g_new0(int, shares->branches->len);

    for (int i = (int)shares->branches->len - 1; i > 0; i--) {
        struct branch *branch = shares->branches->pdata[i];
        const struct holder *holder = branch->holder;

        if (branch->past.user && holder->id && holder->account == branch->past.account) {
            sums[i] = holder->value;
            users[i] = 1;
        }
        set_value(shares, branch, branch->past.user ? holder->value : sums[i] / MAX(users[i], 1));
        sums[branch->parent->view.index] += sums[i];
        users[branch->parent->view.index] += users[i];
    }
}

static struct branch *add_branch(struct shares *shares, struct branch *parent, struct pair owner,
                                 const struct holder *holder)
{
    struct branch *branch = g_new(struct branch, 1);

    *branch = (struct branch){.view = {holder->name, parent ? &parent->view : NULL,
                                       parent ? parent->view.depth + 1 : 0,
                                       (int)shares->branches->len, (double)holder->shares, 1},
                              .parent = parent,
                              .children = g_ptr_array_new(),
                              .holder = holder,
                              .past = {owner.first, owner.second}};
    set_value(shares, branch, holder->value);
    if (parent) {
        branch->view.exhausted = holder->exhausted ? &branch->view : parent->view.exhausted;
        g_ptr_array_add(parent->children, branch);
        parent->children_shares += branch->view.shares;
    }
    g_ptr_array_add(shares->branches, branch);
    g_hash_table_insert(shares->by_owner, g_memdup2(&owner, sizeof owner), branch);
    return branch;
}

static struct gs_load to_load(struct load load)
{
    return (struct gs_load){load.jobs, load.cpus, load.gpus};
}

static struct gs_queue *view_queues(const GArray *queues)
{
    static const char *const all_sites[] = {NULL};
    struct gs_queue *views = g_new(struct gs_queue, queues->len);

    for (size_t i = 0; i < queues->len; i++) {
        const struct queue_rules *rules = &g_array_index(queues, struct queue_rules, i);

        views[i] = (struct gs_queue){rules->name,
                                     rules->tier,
                                     rules->suspends,
                                     rules->sites ? (const char *const *)rules->sites : all_sites,
                                     {rules->max_cpus, rules->max_memory_mib, rules->max_gpus},
                                     to_load(rules->user_limit),
                                     to_load(rules->account_limit),
                                     rules->borrows};
    }
    return views;
}

struct shares *shares_new(const struct charter *charter)
{
    struct shares *shares = g_new(struct shares, 1);

    *shares = (struct shares){charter,
                              (double)charter->tunables.half_life_s / G_LN2,
                              g_ptr_array_new_with_free_func(branch_free),
                              g_hash_table_new_full(hash_pair, same_pair, g_free, NULL),
                              g_hash_table_new_full(hash_pair, same_pair, g_free, g_free),
                              g_hash_table_new_full(hash_pair, same_pair, g_free, g_free),
                              view_queues(charter->queues)};
    add_branch(shares, NULL, (struct pair){0, NO_ACCOUNT}, &top_holder);
    for (size_t i = 0; i < charter->accounts->len; i++) {
        const struct holder *account = &g_array_index(charter->accounts, struct holder, i);

        add_branch(shares, find_account(shares, account->account), (struct pair){0, account->id},
                   account);
    }
    for (size_t i = 0; i < charter->users->len; i++) {
        const struct holder *user = &g_array_index(charter->users, struct holder, i);

        add_branch(shares, find_account(shares, user->account),
                   (struct pair){user->id, user->account}, user);
    }
    shares_revalue(shares);
    return shares;
}

void shares_free(struct shares *shares)
{
    g_hash_table_unref(shares->by_owner);
    g_hash_table_unref(shares->user_loads);
    g_hash_table_unref(shares->account_loads);
    g_ptr_array_unref(shares->branches);
    g_free(shares->queues);
    g_free(shares);
}

/* A user also gets a node under each other account that they have run jobs for. */
static struct branch *find_user(struct shares *shares, int64_t user, int64_t account)
{
    struct branch *branch = find(shares, user, account);
    const struct holder *holder = &removed_holder;

    for (size_t i = 0; !branch && i < shares->charter->users->len; i++)
        if (g_array_index(shares->charter->users, struct holder, i).id == user)
            holder = &g_array_index(shares->charter->users, struct holder, i);
    return branch ? branch
                  : add_branch(shares, find_account(shares, account), (struct pair){user, account},
                               holder);
}

static struct gs_load *find_load(GHashTable *loads, struct pair key)
{
    struct gs_load *load = g_hash_table_lookup(loads, &key);

    if (!load) {
        load = g_new0(struct gs_load, 1);
        g_hash_table_insert(loads, g_memdup2(&key, sizeof key), load);
    }
    return load;
}

struct standing shares_standing(struct shares *shares, const struct job_facts *job)
{
    const GArray *queues = shares->charter->queues;
    struct branch *branch = find_user(shares, job->user, job->account);
    size_t queue = queues->len - 1;

    if (branch->standing.user && branch->standing_queue == job->queue)
        return branch->standing;
    while (queue > 0 && g_array_index(queues, struct queue_rules, queue).id != job->queue)
        queue--;
    branch->standing_queue = job->queue;
    /* A user without an account is limited as an account of their own. */
    branch->standing = (struct standing){
        &branch->view, &shares->queues[queue],
        find_load(shares->user_loads, (struct pair){job->user, job->queue}),
        find_load(shares->account_loads,
                  (struct pair){job->account ? job->account : -job->user, job->queue})};
    return branch->standing;
}

/* What is left of usage after `ms`. */
static double decay(const struct shares *shares, int64_t ms)
{
    return exp((double)-MAX(ms, 0) / 1000 / shares->lifetime_s);
}

/* What a rate of one has added up to after `ms`. */
static double accrual(const struct shares *shares, int64_t ms)
{
    return shares->lifetime_s * -expm1((double)-MAX(ms, 0) / 1000 / shares->lifetime_s);
}

static void refresh(const struct shares *shares, struct branch *branch, int64_t now)
{
    if (!branch || branch->at >= now)
        return;
    refresh(shares, branch->parent, now);
    branch->view.usage = branch->view.usage * decay(shares, now - branch->at) +
                         (branch->runs ? branch->rate * accrual(shares, now - branch->at) : 0);
    branch->at = now;
    if (branch->parent)
        branch->view.entitled =
            branch->parent->view.entitled * branch->view.shares / branch->parent->children_shares;
}

void shares_refresh(const struct shares *shares, struct gs_share *share, int64_t now)
{
    refresh(shares, (struct branch *)share, now);
}

double shares_rate(const struct shares *shares, struct resources size)
{
    const struct tunables *tunables = &shares->charter->tunables;

    return (double)size.cpus + (double)size.gpus * tunables->gpu_weight +
           (double)size.memory_mib / 1024 * tunables->memory_weight;
}

/* Limits are often far above what jobs take, and would outweigh real usage. */
double shares_expected_cost(const struct shares *shares, const struct standing *standing,
                            struct resources size, int64_t time_ms)
{
    const double typical_s = ((const struct branch *)standing->user)->past.typical_s;
    const double limit_s = (double)time_ms / 1000;

    return shares_rate(shares, size) * (typical_s > 0 ? MIN(typical_s, limit_s) : limit_s);
}

/* Never less than is usual in the federation, or one job that failed at once would make its user's
 * next ones free, and win them a whole cycle. */
double shares_pledge(const struct shares *shares, const struct standing *standing,
                     struct resources size, int64_t time_ms)
{
    const double usual_s = ((const struct branch *)shares->branches->pdata[0])->past.typical_s;
    const double limit_s = (double)time_ms / 1000;
    const double own = shares_expected_cost(shares, standing, size, time_ms);

    return MAX(own, shares_rate(shares, size) * CLAMP(usual_s, limit_s * LEAST_PLEDGE, limit_s));
}

static void learn_run_time(struct branch *branch, double ran_s)
{
    double *typical_s = &branch->past.typical_s;

    *typical_s = *typical_s > 0 ? *typical_s + TYPICAL_WEIGHT * (ran_s - *typical_s) : ran_s;
}

static void add_usage(const struct shares *shares, struct branch *branch, double usage, int64_t now)
{
    refresh(shares, branch, now);
    for (; branch; branch = branch->parent)
        branch->view.usage = MAX(branch->view.usage + usage, 0);
}

static void add_load(struct gs_load *load, struct resources size, int sign)
{
    load->jobs += sign;
    load->cpus += sign * size.cpus;
    load->gpus += sign * size.gpus;
}

void shares_stake(struct shares *shares, const struct standing *standing, const struct stake *stake,
                  int sign, int64_t now)
{
    struct branch *branch = (struct branch *)standing->user;
    const double rate = stake->started_at ? sign * shares_rate(shares, stake->size) : 0;

    add_usage(shares, branch, rate * accrual(shares, now - stake->started_at), now);
    if (!stake->exempt) {
        add_load(standing->user_load, stake->size, sign);
        add_load(standing->account_load, stake->size, sign);
    }
    for (; branch; branch = branch->parent) {
        branch->runs += sign;
        /* Set to nothing with the last run, so that rounding cannot pile up. */
        branch->rate = branch->runs ? branch->rate + rate : 0;
        branch->view.pledged = branch->runs ? branch->view.pledged + sign * stake->pledge : 0;
    }
}

static void add_past(const struct shares *shares, struct branch *branch, double usage, int64_t now)
{
    branch->past.usage = branch->past.usage * decay(shares, now - branch->past.at) + usage;
    branch->past.at = now;
    add_usage(shares, branch, usage, now);
}

struct past_usage shares_charge_reserved(struct shares *shares, int64_t user, int64_t account,
                                         struct resources size, int64_t start, int64_t end,
                                         int64_t now)
{
    struct branch *branch = find_user(shares, user, account);

    add_past(shares, branch,
             shares_rate(shares, size) * accrual(shares, end - start) * decay(shares, now - end),
             now);
    return branch->past;
}

struct past_usage shares_charge(struct shares *shares, const struct job_facts *job,
                                struct resources size, int64_t start, int64_t end, int64_t now)
{
    const double ran_s = (double)MAX(end - start, 1) / 1000;

    learn_run_time(find_user(shares, job->user, job->account), ran_s);
    learn_run_time(shares->branches->pdata[0], ran_s);
    return shares_charge_reserved(shares, job->user, job->account, size, start, end, now);
}

void shares_restore(struct shares *shares, const struct past_usage *past, int64_t now)
{
    struct branch *branch = find_user(shares, past->user, past->account);

    add_past(shares, branch, past->usage * decay(shares, now - past->at), now);
    branch->past.typical_s = past->typical_s;
    if (past->typical_s > 0)
        learn_run_time(shares->branches->pdata[0], past->typical_s);
}

void shares_copy_past(struct shares *to, const struct shares *from, int64_t now)
{
    for (size_t i = 0; i < from->branches->len; i++)
        if (((const struct branch *)from->branches->pdata[i])->past.user)
            shares_restore(to, &((const struct branch *)from->branches->pdata[i])->past, now);
}

static void list_branches(const struct shares *shares, const struct branch *parent, int64_t now,
                          json_t *list)
{
    const struct branch *top = shares->branches->pdata[0];

    for (size_t i = 0; i < parent->children->len; i++) {
        struct branch *branch = parent->children->pdata[i];
        const struct gs_share *view = &branch->view;

        refresh(shares, branch, now);
        json_array_append_new(
            list,
            json_pack("{s:s, s:s, s:s?, s:i, s:I, s:I, s:f, s:f, s:f, s:f, s:f, s:f, s:f, s:I}",
                      "name", view->name, "kind", branch->past.user ? "user" : "account", "parent",
                      parent == top ? NULL : parent->view.name, "depth", view->depth, "shares",
                      (json_int_t)view->shares, "sibling_shares",
                      (json_int_t)parent->children_shares, "entitled", view->entitled, "received",
                      top->view.usage > 0 ? view->usage / top->view.usage : 0.0, "usage_s",
                      view->usage, "pledged_s", view->pledged, "standing",
                      (view->usage + view->pledged) / view->shares / view->favour, "value",
                      view->value, "favour", view->favour, "running_jobs",
                      (json_int_t)branch->runs));
        list_branches(shares, branch, now, list);
    }
}

json_t *shares_to_json(const struct shares *shares, int64_t now)
{
    json_t *list = json_array();

    list_branches(shares, shares->branches->pdata[0], now, list);
    return list;
}

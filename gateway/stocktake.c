/* Running the site's script for its features and counters. While it fails, what it last printed is
 * offered with nothing free, so that the centre lets jobs wait and does not give them up. */
#include "gateway/gateway.h"

#include "common/units.h"

struct stocktake {
    struct gateway *gateway;
    struct measurement latest;
    bool running;
    bool outdated; /* the one that runs began under other rules */
    int64_t due_at;
};

struct stocktake_task {
    struct task task;
    GStrv script;
    int timeout_s;
    GStrv includes;
    GString *output;
};

static bool run(struct task *base, GError **error)
{
    struct stocktake_task *task = (struct stocktake_task *)base;
    const struct invocation invocation = {.argv = (const char *const *)task->script,
                                          .deadline_s = task->timeout_s,
                                          .unbudgeted = true};

    task->output = account_run(base->gateway->account, &invocation, error);
    return task->output != NULL;
}

static void set_problem(struct stocktake *stocktake, const GError *error)
{
    char *problem =
        error ? g_strdup_printf(_("the site's script for features and counters fails: %s"),
                                error->message)
              : NULL;

    if (problem && g_strcmp0(problem, stocktake->latest.problem) != 0)
        log_warning(NULL, stocktake->gateway->site, "%s", problem);
    if (!problem && stocktake->latest.problem)
        log_info(NULL, stocktake->gateway->site, "the site's script no longer fails");
    g_free(stocktake->latest.problem);
    stocktake->latest.problem = problem;
}

/* What it printed before the gateway was restarted. */
static void recall(struct stocktake *stocktake)
{
    const struct gateway *gateway = stocktake->gateway;
    g_autoptr(GString) output = folder_read_stock(gateway->config->dir);

    stock_read(&stocktake->latest.stock, output, &gateway->rules->stock, NULL);
}

static void take(struct stocktake *stocktake, struct stocktake_task *task, const GError *error)
{
    const struct rules *rules = stocktake->gateway->rules;
    struct measurement *latest = &stocktake->latest;
    g_autoptr(GError) nonsense = NULL;
    struct stock stock;

    stock_init(&stock);
    g_clear_pointer(&latest->includes, g_strfreev);
    if (!error && stock_read(&stock, task->output, &rules->stock, &nonsense)) {
        stock_clear(&latest->stock);
        latest->stock = stock;
        latest->includes = g_steal_pointer(&task->includes);
        folder_write_stock(stocktake->gateway->config->dir, task->output->str);
    } else {
        stock_clear(&stock);
        if (!latest->ready)
            recall(stocktake);
        for (unsigned i = 0; i < latest->stock.counters->len; i++)
            g_array_index(latest->stock.counters, struct site_counter, i).free = 0;
    }
    set_problem(stocktake, error ? error : nonsense);
    latest->ready = true;
    stocktake->due_at = g_get_monotonic_time() + rules->script_interval_s * G_TIME_SPAN_SECOND;
    terms_refresh(stocktake->gateway->terms);
}

static void finish(struct task *base, const GError *error)
{
    struct stocktake_task *task = (struct stocktake_task *)base;
    struct stocktake *stocktake = base->gateway->stocktake;

    if (!stocktake->outdated)
        take(stocktake, task, error);
    stocktake->running = false;
    g_strfreev(task->script);
    g_strfreev(task->includes);
    if (task->output)
        g_string_free(task->output, TRUE);
}

/* The attempts that have had time to take what they asked for. */
static GStrv settled_tokens(const struct gateway *gateway)
{
    const int64_t latest_start = time_now() - gateway->rules->script_lag_s * 1000;
    g_autoptr(GStrvBuilder) tokens = g_strv_builder_new();
    GHashTableIter attempts;
    void *value;

    g_hash_table_iter_init(&attempts, gateway->attempts);
    while (g_hash_table_iter_next(&attempts, NULL, &value)) {
        const struct attempt *attempt = value;
        if (attempt->order->spec->request.counters && attempt->status.phase == PHASE_RUNNING &&
            attempt->status.started_at <= latest_start)
            g_strv_builder_add(tokens, attempt->order->token);
    }
    return g_strv_builder_end(tokens);
}

void stocktake_tick(struct stocktake *stocktake)
{
    struct gateway *gateway = stocktake->gateway;
    const struct rules *rules = gateway->rules;

    if (!rules->script || stocktake->running || g_get_monotonic_time() < stocktake->due_at)
        return;
    struct stocktake_task *task = g_new0(struct stocktake_task, 1);
    *task = (struct stocktake_task){{run, finish, gateway},
                                    g_strdupv(rules->script),
                                    (int)rules->script_timeout_s,
                                    settled_tokens(gateway)};
    stocktake->running = true;
    stocktake->outdated = false;
    work_add(gateway->work, LANE_MEASURE, &task->task);
}

void stocktake_restart(struct stocktake *stocktake)
{
    stocktake->due_at = 0;
    stocktake->outdated = true;
    if (stocktake->gateway->rules->script)
        return;
    stock_clear(&stocktake->latest.stock);
    stock_init(&stocktake->latest.stock);
    set_problem(stocktake, NULL);
    stocktake->latest.ready = true;
}

const struct measurement *stocktake_latest(const struct stocktake *stocktake)
{
    return &stocktake->latest;
}

struct stocktake *stocktake_new(struct gateway *gateway)
{
    struct stocktake *stocktake = g_new0(struct stocktake, 1);

    stocktake->gateway = gateway;
    stock_init(&stocktake->latest.stock);
    stocktake_restart(stocktake);
    return stocktake;
}

void stocktake_free(struct stocktake *stocktake)
{
    stock_clear(&stocktake->latest.stock);
    g_strfreev(stocktake->latest.includes);
    g_free(stocktake->latest.problem);
    g_free(stocktake);
}

/* A thread pool for each lane. */
#include "gateway/work.h"

#include "adapters/budget.h"

G_STATIC_ASSERT((int)LANE_COUNT <= (int)BUDGET_LINES);

static const int threads[LANE_COUNT] = {
    [LANE_CONTROL] = 8,    [LANE_SPOOL] = 4,   [LANE_SUBMIT] = 4,    [LANE_CANCEL] = 4,
    [LANE_INPUT] = 16,     [LANE_OUTPUT] = 16, [LANE_FOLLOW] = 4,    [LANE_CLEAN] = 2,
    [LANE_MEASURE] = 2,    [LANE_PARTS] = 1,   [LANE_DOWNLOAD] = 32, [LANE_UPLOAD] = 32,
    [LANE_CHECKPOINT] = 8,
};

struct work {
    GThreadPool *pools[LANE_COUNT];
    int unfinished[LANE_COUNT]; /* main loop only */
};

struct job {
    struct work *work;
    struct task *task;
    enum lane lane;
};

static gboolean finish(void *data)
{
    g_autofree struct job *job = data;
    g_autofree struct task *task = job->task;
    g_autoptr(GError) error = task->error;

    job->work->unfinished[job->lane]--;
    task->finish(task, error);
    return G_SOURCE_REMOVE;
}

static void run(void *data, G_GNUC_UNUSED void *unused)
{
    struct job *job = data;

    budget_choose_line(job->lane);
    bool done = job->task->run(job->task, &job->task->error);

    g_assert(done == !job->task->error);
    g_idle_add_full(G_PRIORITY_DEFAULT, finish, job, NULL);
}

struct work *work_new(void)
{
    struct work *work = g_new0(struct work, 1);

    /* Threads are kept for good: one that ended at exit would race with OpenSSL's clean-up. */
    g_thread_pool_set_max_unused_threads(-1);
    g_thread_pool_set_max_idle_time(0);
    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        work->pools[lane] = g_thread_pool_new(run, NULL, threads[lane], FALSE, NULL);
    return work;
}

void work_add(struct work *work, enum lane lane, struct task *task)
{
    work->unfinished[lane]++;
    g_thread_pool_push(work->pools[lane],
                       g_memdup2(&(struct job){work, task, lane}, sizeof(struct job)), NULL);
}

bool work_is_idle(const struct work *work)
{
    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        if (work->unfinished[lane] > 0)
            return false;
    return true;
}

bool work_is_full(const struct work *work, enum lane lane)
{
    return work->unfinished[lane] >= threads[lane];
}

void work_free(struct work *work)
{
    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        g_thread_pool_free(work->pools[lane], FALSE, TRUE);
    g_free(work);
}

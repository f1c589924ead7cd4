/* A job's inputs are known by their keys. */
#include "metasched/store/facts.h"

#include "metasched/store/sql.h"

static void read_inputs(struct cells *cells, uint32_t *keys)
{
    const char *file_set = cells_text(cells);
    g_autoptr(json_t) urls = cells_json(cells);
    const char *user = cells_text(cells);
    size_t count = 0;

    if (file_set)
        keys[count++] = input_key_of_file_set(file_set);
    for (size_t i = 0; i < json_array_size(urls) && count < INPUTS_PER_JOB; i++)
        keys[count++] = input_key_of_url(user, json_string_value(json_array_get(urls, i)));
}

struct job_facts job_facts_from_cells(struct cells *cells)
{
    struct job_facts job = {0};

    job.id.number = cells_int(cells);
    job.id.element = (int32_t)cells_int(cells);
    job.user = cells_int(cells);
    job.account = cells_int(cells);
    job.queue = cells_int(cells);
    job.queued_at = cells_int(cells);
    job.priority = (int)cells_int(cells);
    job.preemptions = (int)cells_int(cells);
    job.may_requeue = cells_bool(cells);
    job.reservation = cells_int(cells);
    job.stalled_at = (uint64_t)cells_int(cells);
    job.ready_at = cells_int(cells);
    read_inputs(cells, job.inputs);
    return job;
}

struct job_facts job_facts_from_row(const json_t *row)
{
    return (struct job_facts){.id = row_job_id(row),
                              .user = json_get_int(row, "user_id"),
                              .account = json_get_int(row, "account_id"),
                              .queue = json_get_int(row, "queue_id"),
                              .priority = (int)json_get_int(row, "priority")};
}

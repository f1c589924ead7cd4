/* Users' text goes into a record and from there to exec(), so no shell reads any but the
 * set-up lines, which are written for one. */
#include "gateway/description.h"

#include "common/stream_name.h"
#include "common/units.h"
#include "gateway/probe.h"
#include "gateway/runner/layout.h"
#include "gateway/variables.h"

#include <stdlib.h>

/* As in Slurm, stderr goes to the file of stdout unless it has one of its own. */
static void put_streams(struct record_writer *writer, const struct order *order)
{
    const struct spec *spec = order->spec;
    g_autofree char *id = g_strdup(job_id_format(order->job).text);
    const struct stream_facts facts = {spec->dialect, id, spec->name, order->user, NODE_MARK};
    const char *const keys[] = {SPOOL_STDOUT, SPOOL_STDERR};
    const char *const patterns[] = {spec->stdout_name,
                                    spec->stderr_name ? spec->stderr_name : spec->stdout_name};

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *name = patterns[i] ? stream_name_expand(patterns[i], &facts) : NULL;

        if (g_strcmp0(name, STREAM_DISCARDED) != 0)
            record_put(writer, keys[i], name);
    }
    record_put(writer, "append", spec->append_output ? "1" : NULL);
}

/* A probe judges the nodes, so the site's lines are left out of it, but not out of a check. */
static void put_setup(struct record_writer *writer, const struct order *order,
                      const struct config *config, const char *site)
{
    for (char **line = config->setup; *line && !(*site && order_is_probe(order)); line++)
        record_put(writer, "setup", *line);
    for (char **entry = order->spec->setup; *entry; entry++)
        record_put(writer, "setup", setup_line_for(*entry, site));
}

/* Its profile may reset the PATH, and with it the way to srun. */
static bool starts_login_shell(GBytes *script)
{
    g_autoptr(GRegex) login =
        g_regex_new("^#![^\n]*bash +(-[a-z]*l|--login)", G_REGEX_RAW, 0, NULL);
    gsize size;
    const char *text = g_bytes_get_data(script, &size);

    return size && g_regex_match_full(login, text, (gssize)size, 0, 0, NULL, NULL);
}

static void put_command(struct record_writer *writer, const struct order *order,
                        const struct config *config)
{
    const struct spec *spec = order->spec;
    g_autofree char *script = g_build_filename(config->spool, order->token, SPOOL_SCRIPT, NULL);

    if (spec->script) {
        record_put(writer, spec->shell ? "arg" : "script", spec->shell ? spec->shell : "1");
        record_put(writer, "login_shell", starts_login_shell(spec->script) ? "1" : NULL);
    }
    for (size_t i = 0; spec->command[i]; i++)
        record_put(writer, "arg", i == 0 && spec->script ? script : spec->command[i]);
}

GBytes *description_make(const struct order *order, const struct config *config, const char *site,
                         struct run_limits limits)
{
    const struct spec *spec = order->spec;
    g_autofree char *work = g_build_filename(config->spool, order->token, SPOOL_WORK, NULL);
    const char *folder = spec->request.in_place ? spec->request.in_place : work;
    struct record_writer writer;

    record_begin(&writer);
    record_put(&writer, "folder", folder);
    record_put_number(&writer, "time_s", spec->request.time_s);
    record_put_number(&writer, "grace_s", limits.kill_grace_s);
    if (limits.output_mib)
        record_put_number(&writer, "max_output", limits.output_mib << 20);
    record_put(&writer, "no_doorbell", config->adapter->signal ? NULL : "1");
    record_put(&writer, "ends_by_interrupt", config->adapter->ends_by_interrupt ? "1" : NULL);
    record_put(&writer, "overtime_signal", signal_name(config->adapter->overtime_signal));
    if (spec->warning_signal) {
        record_put(&writer, "warning_signal", signal_name(spec->warning_signal));
        record_put_number(&writer, "warning_s", spec->warning_s);
    }
    for (char **pattern = spec->checkpoint.files; pattern && *pattern; pattern++)
        record_put(&writer, "checkpoint", *pattern);
    if (spec->checkpoint.files)
        record_put(&writer, "checkpoint_signal", signal_name(spec->checkpoint.signal));
    record_put(&writer, "manager", dialect_names[config->adapter->dialect]);
    record_put_number(&writer, "tasks", spec->request.tasks);
    record_put_number(&writer, "cpus_per_task", spec->request.cpus_per_task);
    record_put_number(&writer, "ranks_per_node", spec->ranks_per_node);
    if (spec->request.in_place)
        put_streams(&writer, order);
    put_setup(&writer, order, config, site);
    put_command(&writer, order, config);
    variables_describe(&writer, order, config, site, folder);
    record_end(&writer);
    return g_bytes_new_with_free_func(writer.text, writer.size, free, writer.text);
}

GBytes *description_control(char *const *signals, int64_t grace_s, bool cancel)
{
    GString *text = g_string_new(NULL);

    for (; signals && *signals; signals++)
        g_string_append_printf(text, "%s\n", *signals);
    if (grace_s >= 0)
        g_string_append_printf(text, CONTROL_PREEMPT "%" G_GINT64_FORMAT "\n", grace_s);
    if (cancel)
        g_string_append(text, CONTROL_CANCEL "\n");
    return g_string_free_to_bytes(text);
}

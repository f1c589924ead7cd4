/* `grid queues`. */
#include "cli/queues.h"

#include "cli/browse.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "common/language.h"
#include "common/units.h"

static char *format_jobs(int64_t count)
{
    return g_strdup_printf(translated(ngettext("%ld job", "%ld jobs", count)), (long)count);
}

static char *format_cpus(int64_t count)
{
    return g_strdup_printf(translated(ngettext("%ld CPU", "%ld CPUs", count)), (long)count);
}

static char *format_gpus(int64_t count)
{
    return g_strdup_printf(translated(ngettext("%ld GPU", "%ld GPUs", count)), (long)count);
}

static char *format_size_per_cpu(int64_t mib)
{
    g_autofree char *size = format_size(mib);

    return g_strdup_printf(translated(_("%s per CPU")), size);
}

/* The amounts whose fields begin with `prefix`, such as "8 CPUs, 2h"; NULL if none is set. */
static char *describe_amounts(const json_t *queue, const char *prefix)
{
    static const struct {
        const char *suffix;
        char *(*format)(int64_t amount);
    } kinds[] = {
        {"jobs", format_jobs},
        {"cpus", format_cpus},
        {"gpus", format_gpus},
        {"memory_mib", format_size},
        {"memory_mib_per_cpu", format_size_per_cpu},
        {"time_s", format_duration},
    };
    g_autoptr(json_t) parts = json_array();

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autofree char *field = g_strconcat(prefix, kinds[i].suffix, NULL);
        int64_t amount = json_get_int(queue, field);
        g_autofree char *text = amount ? kinds[i].format(amount) : NULL;

        if (text)
            json_array_append_new(parts, json_string(text));
    }
    return view_list(parts);
}

static void print_queues(const json_t *queues)
{
    owned(table) table = table_new((const char *const[]){
        _("NAME"), _(">TIER"), _("ACCESS"), _("AS VICTIM"), _("SITES"), _("DEFAULTS"), _("MAX/JOB"),
        _("MAX/USER"), _("MAX/ACCOUNT"), "", NULL});
    const json_t *queue;
    size_t index;

    json_array_foreach (queues, index, queue) {
        const char *description = json_get_text(queue, "description");
        g_autofree char *sites = view_list(json_object_get(queue, "sites"));

        table_add_printf(table,
                         json_get_bool(queue, "default") ? translated(_("%s (default)")) : "%s",
                         json_get_text(queue, "name"));
        view_cell(table, queue, "tier");
        table_add(table, json_get_bool(queue, "restricted") ? translated(_("by grant"))
                                                            : translated(_("everyone")));
        view_message(table, queue, "preempt");
        table_add(table, sites ? sites : translated(_("all")));
        view_take(table, describe_amounts(queue, "default_"));
        view_take(table, describe_amounts(queue, "max_"));
        view_take(table, describe_amounts(queue, "user_max_"));
        view_take(table, describe_amounts(queue, "account_max_"));
        table_add(table, description ? description : "");
    }
    table_print(table);
}

void queue_print(const json_t *queue)
{
    g_autoptr(json_t) queues = json_pack("[O]", queue);

    print_queues(queues);
}

int queues_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct browser browser = {"queues", print_queues};

    return browse(&browser, command, argc, argv, error);
}

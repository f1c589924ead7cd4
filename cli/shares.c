/* `grid shares`. Every figure is the scheduler's own. */
#include "cli/browse.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "common/language.h"
#include "common/units.h"

#include <stdio.h>

enum { HOUR_S = 3600, INDENT = 3 };

static double number_of(const json_t *object, const char *field)
{
    return json_number_value(json_object_get(object, field));
}

static int64_t depth_at(const json_t *nodes, size_t index)
{
    return json_get_int(json_array_get(nodes, index), "depth");
}

static bool has_later_sibling(const json_t *nodes, size_t index)
{
    size_t next = index + 1;

    while (depth_at(nodes, next) > depth_at(nodes, index))
        next++;
    return depth_at(nodes, next) == depth_at(nodes, index);
}

/* `rails` has the lines that lead past the node before, and is left with those past this one. */
static void add_branch(struct table *table, const json_t *nodes, size_t index, GString *rails)
{
    const char *name = json_get_text(json_array_get(nodes, index), "name");
    const int64_t depth = depth_at(nodes, index);
    const bool continues = has_later_sibling(nodes, index);

    if (depth < 2) {
        table_add(table, name);
        return;
    }
    g_string_truncate(rails, (depth - 2) * INDENT);
    table_add_printf(table, "%s%s%s", rails->str, continues ? "|- " : "`- ", name);
    g_string_append(rails, continues ? "|  " : "   ");
}

/* One unit for the whole table, so that its figures can be compared by eye. */
static bool counts_in_hours(const json_t *nodes)
{
    const json_t *node;
    size_t index;

    json_array_foreach (nodes, index, node) {
        if (number_of(node, "usage_s") + number_of(node, "pledged_s") >= 100 * HOUR_S)
            return true;
    }
    return false;
}

static void print_tree(const json_t *nodes, double unit_s, bool valued)
{
    owned(table) table = table_new(
        (const char *const[]){_("NAME"), _("KIND"), _(">SHARES"), _(">ENTITLED"), _(">RECEIVED"),
                              _(">USAGE"), _(">PLEDGED"), _(">STANDING"), _(">RUNNING"),
                              valued ? _(">VALUE") : NULL, _(">FAVOUR"), NULL});
    g_autoptr(GString) rails = g_string_new(NULL);
    const json_t *node;
    size_t index;

    json_array_foreach (nodes, index, node) {
        add_branch(table, nodes, index, rails);
        view_message(table, node, "kind");
        table_add_printf(table, "%ld/%ld", (long)json_get_int(node, "shares"),
                         (long)json_get_int(node, "sibling_shares"));
        table_add_printf(table, "%.1f%%", 100 * number_of(node, "entitled"));
        table_add_printf(table, "%.1f%%", 100 * number_of(node, "received"));
        table_add_printf(table, "%.1f", number_of(node, "usage_s") / unit_s);
        table_add_printf(table, "%.1f", number_of(node, "pledged_s") / unit_s);
        table_add_printf(table, "%.2f", number_of(node, "standing") / unit_s);
        view_cell(table, node, "running_jobs");
        if (valued) {
            table_add_printf(table, "%.2f", number_of(node, "value"));
            table_add_printf(table, "%.1f", number_of(node, "favour"));
        }
    }
    table_print(table);
}

static void print_shares(const json_t *reply)
{
    const json_t *nodes = json_object_get(reply, "shares");
    const bool hours = counts_in_hours(nodes);
    g_autofree char *half_life = format_duration(json_get_int(reply, "half_life_s"));

    print_tree(nodes, hours ? HOUR_S : 1, number_of(reply, "value_weight") > 0);
    printf(translated(_(
               "\nEntitled = the parent's part x own shares / all siblings' shares.\n"
               "Received = own usage / all usage.\n"
               "Standing = (usage + pledged) / own shares. Among siblings the lowest goes first.\n"
               "Usage is in %s over all sites, with a half-life of %s.\n"
               "A GPU counts as %g CPUs, and a GiB of memory as %g.\n"
               "Pledged is what running jobs are expected to cost.\n")),
           hours ? translated(_("CPU-hours")) : translated(_("CPU-seconds")), half_life,
           number_of(reply, "gpu_weight"), number_of(reply, "memory_weight"));
    if (number_of(reply, "value_weight") > 0)
        printf(translated(_("Favour = %g to the power of the value. User value is on, so standing "
                            "is also divided by that.\n")),
               1 + number_of(reply, "value_weight"));
}

int shares_run(const struct command *command, int argc, char **argv, GError **error)
{
    return browse_object("/v1/shares", print_shares, command, argc, argv, error);
}

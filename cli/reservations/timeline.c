/* `grid reservations --timeline`: for each site a stack of its CPUs, with time from left to right.
 * Anything that is there at all gets a cell. */
#include "cli/reservations/show.h"

#include "cli/view.h"
#include "common/calendar.h"
#include "common/command.h"
#include "common/language.h"
#include "common/units.h"

#include <stdio.h>

enum { MOST_COLUMNS = 72, MOST_ROWS = 8, COLUMNS_PER_LABEL = 12, LABEL_WIDTH = 6 };

/* From the bottom up. */
static const struct layer {
    const char *field;
    char mark;
} layers[] = {{"down", 'x'}, {"busy", '#'}, {"reserved", 'R'}, {"free", '.'}};

static int64_t choose_step(int64_t span_s)
{
    static const int64_t round_s[] = {1,   2,    5,    10,   20,   30,    60,    120,   300,
                                      600, 1200, 1800, 3600, 7200, 10800, 21600, 43200, 86400};

    for (size_t i = 0; i < G_N_ELEMENTS(round_s); i++)
        if (round_s[i] * MOST_COLUMNS >= span_s)
            return round_s[i];
    return (span_s / MOST_COLUMNS / 86400 + 1) * 86400;
}

static char mark_at(const json_t *step, int64_t cpus, int64_t rows, int64_t row)
{
    int64_t heights[G_N_ELEMENTS(layers)], total = 0;
    size_t tallest = 0, layer = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(layers); i++) {
        const int64_t amount = json_get_int(step, layers[i].field);

        heights[i] = amount > 0 ? MAX((amount * rows + cpus / 2) / cpus, 1) : 0;
        total += heights[i];
        tallest = heights[i] > heights[tallest] ? i : tallest;
    }
    heights[tallest] += rows - total;
    while (layer + 1 < G_N_ELEMENTS(layers) && row >= heights[layer])
        row -= heights[layer++];
    return layers[layer].mark;
}

static void print_axis(const json_t *steps, const char *format, const char *unless_as)
{
    g_autofree char *last = NULL;

    printf("%*s", LABEL_WIDTH + 1, "");
    for (size_t i = 0; i < json_array_size(steps); i += COLUMNS_PER_LABEL) {
        g_autoptr(GDateTime) moment = g_date_time_new_from_unix_local(
            view_read_time(json_array_get(steps, i), "start") / 1000);
        char *label = g_date_time_format(moment, format);

        printf("%-*s", i + COLUMNS_PER_LABEL < json_array_size(steps) ? COLUMNS_PER_LABEL : 0,
               g_strcmp0(label, last) == 0 && unless_as ? unless_as : label);
        g_free(last);
        last = label;
    }
    putchar('\n');
}

static void draw_site(const json_t *site, int64_t step_s)
{
    const json_t *steps = json_object_get(site, "steps");
    const int64_t cpus = json_get_int(site, "cpus"), rows = MIN(cpus, MOST_ROWS);

    printf(translated(_("%s (%s, %ld CPUs)\n")), json_get_text(site, "name"),
           translated(json_get_text(site, "state")), (long)cpus);
    for (int64_t row = rows; row-- > 0;) {
        const int64_t level = (row + 1) * cpus / rows;

        printf("%*ld ", LABEL_WIDTH, (long)level);
        for (size_t i = 0; i < json_array_size(steps); i++)
            putchar(mark_at(json_array_get(steps, i), cpus, rows, row));
        putchar('\n');
    }
    print_axis(steps, step_s < 5 ? "|%T" : "|%H:%M", NULL);
    print_axis(steps, " %F", "");
    putchar('\n');
}

bool timeline_show(struct client *client, const char *start, const char *span, bool json,
                   GError **error)
{
    g_autoptr(GTimeZone) zone = zone_find(NULL, NULL);
    int64_t from = time_now(), span_s = 86400;

    if ((start && !parse_moment(start, zone, from, &from, error)) ||
        (span && !parse_duration(span, &span_s, error)))
        return false;
    const int64_t step_s = choose_step(span_s), steps = MAX((span_s + step_s - 1) / step_s, 1);
    /* Whole minutes and hours make the axis readable. */
    g_autofree char *first = format_time(from - from % (MIN(step_s, 3600) * 1000));
    g_autofree char *path = g_strdup_printf("/v1/timeline?from=%s&step_s=%ld&steps=%ld", first,
                                            (long)step_s, (long)steps);
    g_autoptr(json_t) timeline = client_get(client, path, error);
    const json_t *sites = json_object_get(timeline, "sites");
    g_autofree char *step = format_duration(step_s);

    if (timeline && json)
        print_json(timeline);
    for (size_t i = 0; !json && i < json_array_size(sites); i++)
        draw_site(json_array_get(sites, i), step_s);
    if (timeline && !json)
        printf(
            translated(_(". free  # busy, by time limits  R reserved  x down; a column is %s\n")),
            step);
    return timeline != NULL;
}

/* A panel of bars for each figure, with a bar for each policy. Coordinates are whole numbers, so
 * that the locale cannot change them. */
#include "common/language.h"
#include "metasched/sim/report.h"

enum { PANEL_WIDTH = 400, LABEL_WIDTH = 80, BAR_WIDTH = 230, ROW = 26, MARGIN = 20, COLUMNS = 2 };

static const struct {
    const char *metric;
    const char *title;
    int decimals;
} panels[] = {
    {"mean_wait_s", N_("Mean wait, seconds"), 0},
    {"mean_bounded_slowdown", N_("Mean bounded slowdown"), 2},
    {"p99_wait_s", N_("99th percentile of waits, seconds"), 0},
    {"max_wait_s", N_("Longest wait, seconds"), 0},
};

G_GNUC_PRINTF(2, 3) static void append(GString *svg, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *element = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(svg, element);
}

static void draw_panel(GString *svg, const json_t *results, size_t panel, int left, int top)
{
    double most = 1;

    for (size_t i = 0; i < json_array_size(results); i++)
        most = MAX(most, metric(json_array_get(results, i), panels[panel].metric));
    append(svg, "<text x='%d' y='%d' font-weight='bold'>%s</text>\n", left, top,
           translated(panels[panel].title));
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const double value = metric(result, panels[panel].metric);
        const int length = (int)(value / most * BAR_WIDTH), y = top + ROW * ((int)i + 1);
        g_autofree char *label = g_strdup_printf("%.*f", panels[panel].decimals, value);

        append(svg, "<text x='%d' y='%d'>%s</text>", left, y, json_get_text(result, "policy"));
        append(svg, "<rect x='%d' y='%d' width='%d' height='18' fill='%s'/>", left + LABEL_WIDTH,
               y - 14, length, i == 0 ? "#0072b2" : "#9aa5b1");
        append(svg, "<text x='%d' y='%d'>%s</text>\n", left + LABEL_WIDTH + length + 6, y, label);
    }
}

char *chart_draw(const json_t *results)
{
    const json_t *first = json_array_get(results, 0);
    const int panel_height = ROW * ((int)json_array_size(results) + 2);
    const int rows = (int)G_N_ELEMENTS(panels) / COLUMNS;
    g_autofree char *title =
        g_strdup_printf(translated(_("%.0f jobs on %.0f CPUs. Shorter is better.")),
                        metric(first, "jobs"), metric(first, "cpus"));
    GString *svg = g_string_new(NULL);

    append(svg,
           "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif'"
           " font-size='13'>\n<title>%s</title>\n",
           COLUMNS * PANEL_WIDTH + MARGIN, rows * panel_height + 2 * ROW, title);
    g_string_append(svg, "<rect width='100%' height='100%' fill='white'/>\n");
    append(svg, "<text x='%d' y='%d' font-size='16'>%s</text>\n", MARGIN, ROW + 4, title);
    for (size_t i = 0; i < G_N_ELEMENTS(panels); i++)
        draw_panel(svg, results, i, MARGIN + (int)(i % COLUMNS) * PANEL_WIDTH,
                   3 * ROW - 8 + (int)(i / COLUMNS) * panel_height);
    return g_string_free(g_string_append(svg, "</svg>\n"), FALSE);
}

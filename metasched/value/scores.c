/* The headings are in the first row that has a cell "user" or "account". */
#include "metasched/value/scores.h"

#include "metasched/value/criteria.h"
#include "metasched/value/figure.h"

struct layout {
    const struct sheet *sheet;
    const char *kind;
    struct cell names;                       /* the heading of that column */
    const char *criteria[SHEET_MAX_COLUMNS]; /* for each column, or NULL */
    struct notation notations[SHEET_MAX_COLUMNS];
};

/* A list of users may name their accounts too, so "user" is looked for first. */
static bool find_headings(struct layout *layout, GError **error)
{
    static const struct {
        const char *kind;
        const char *headings[5];
    } kinds[] = {{"user", {"user", "users", "user name", "username"}},
                 {"account", {"account", "accounts", "account name"}}};
    const struct sheet *sheet = layout->sheet;

    for (struct cell cell = {0}; cell.row < sheet_height(sheet); cell.row++) {
        const int end = sheet_row_end(sheet, cell.row);

        for (size_t k = 0; k < G_N_ELEMENTS(kinds) && end > sheet_margin(sheet) + 1; k++) {
            for (cell.column = 0; cell.column < end; cell.column++) {
                g_autofree char *key = heading_key(sheet_text(sheet, cell));

                if (!g_strv_contains(kinds[k].headings, key))
                    continue;
                layout->kind = kinds[k].kind;
                layout->names = cell;
                return true;
            }
        }
    }
    error_set(error, ERR_INVALID_INPUT, _("the file has no heading \"user\" or \"account\""));
    error_hint(error, _("Put it above the names, and a criterion above each column of scores."));
    return false;
}

/* The heading may go on in brackets, as in "Payment (EUR)". */
static const char *find_criterion(const json_t *criteria, const char *heading)
{
    g_autofree char *key = heading_key(heading);
    g_autofree char *stem = g_strchomp(g_strndup(key, strcspn(key, "([")));
    const char *found = NULL;

    for (size_t i = 0; i < json_array_size(criteria); i++) {
        const json_t *criterion = json_array_get(criteria, i);
        const char *name = json_get_text(criterion, "name");

        if (criterion_is_imported(criterion) &&
            (g_str_equal(name, key) || (!found && g_str_equal(name, stem))))
            found = name;
    }
    return found;
}

static bool refuse_headings(const struct layout *layout, const json_t *criteria, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(criteria); i++)
        if (criterion_is_imported(json_array_get(criteria, i)))
            g_string_append_printf(names, "%s\"%s\"", names->len ? ", " : "",
                                   json_get_text(json_array_get(criteria, i), "name"));
    error_set(error, ERR_INVALID_INPUT, _("no heading in row %d is a criterion to import"),
              layout->names.row + 1);
    if (names->len)
        error_hint(error, _("Those are: %s."), names->str);
    else
        error_hint(error, _("Give such criteria first, with \"grid admin value criteria\"."));
    return false;
}

static bool read_headings(struct layout *layout, const json_t *criteria, json_t *result,
                          GError **error)
{
    const struct sheet *sheet = layout->sheet;
    json_t *imported = json_object_get(result, "imported");

    for (struct cell cell = {layout->names.row}; cell.column < sheet_row_end(sheet, cell.row);
         cell.column++) {
        const char *heading = sheet_text(sheet, cell), *name = find_criterion(criteria, heading);

        if (!*heading || cell.column == layout->names.column)
            continue;
        for (int earlier = 0; name && earlier < cell.column; earlier++)
            if (layout->criteria[earlier] == name)
                return cell_fail(error, cell, _("\"%s\" already has a column"), name);
        layout->criteria[cell.column] = name;
        json_array_append_new(name ? imported : json_object_get(result, "ignored"),
                              json_string(name ? name : heading));
        for (int row = cell.row + 1; name && row < sheet_height(sheet); row++)
            notation_learn(&layout->notations[cell.column], sheet, (struct cell){row, cell.column});
    }
    return json_array_size(imported) > 0 || refuse_headings(layout, criteria, error);
}

static json_t *read_row(struct layout *layout, int row, GError **error)
{
    g_autoptr(json_t) scores = json_object();
    const struct sheet *sheet = layout->sheet;

    for (struct cell cell = {row}; cell.column < sheet_row_end(sheet, row); cell.column++) {
        const char *text = sheet_text(sheet, cell), *criterion = layout->criteria[cell.column];
        double number = 0;

        /* A decimal comma without quotes has pushed it there. */
        if (*text && cell.column >= sheet_row_end(sheet, layout->names.row)) {
            cell_fail(error, cell, _("it has no heading"));
            return NULL;
        }
        if (!criterion || !*text || g_str_equal(text, "-"))
            continue;
        if (!figure_read(sheet, cell, &layout->notations[cell.column], &number, error))
            return NULL;
        json_object_set_new(scores, criterion, json_real(number));
    }
    return g_steal_pointer(&scores);
}

/* By each name, and by its lower case unless that is another's too. */
static json_t *index_names(const json_t *names)
{
    json_t *index = json_object();
    json_t *name;
    size_t i;

    json_array_foreach (names, i, name) {
        g_autofree char *lower = g_ascii_strdown(json_string_value(name), -1);

        json_object_set(index, lower, json_object_get(index, lower) ? json_null() : name);
    }
    json_array_foreach (names, i, name) {
        json_object_set(index, json_string_value(name), name);
    }
    return index;
}

static bool read_rows(struct layout *layout, const json_t *names, json_t *all, GError **error)
{
    g_autoptr(json_t) index = index_names(names);

    for (struct cell cell = {layout->names.row + 1, layout->names.column};
         cell.row < sheet_height(layout->sheet); cell.row++) {
        const char *text = sheet_text(layout->sheet, cell);
        g_autofree char *lower = g_ascii_strdown(text, -1);
        const char *name = json_get_text(index, json_object_get(index, text) ? text : lower);

        if (!name && g_str_equal(lower, "total"))
            continue;
        g_autoptr(json_t) scores = read_row(layout, cell.row, error);

        if (!scores)
            return false;
        if (json_object_size(scores) == 0)
            continue;
        if (!*text)
            return cell_fail(
                error, cell,
                _("its row has scores but no name; a row of sums must be named \"Total\""));
        if (!name)
            return cell_fail(error, cell,
                             g_str_equal(layout->kind, "user")
                                 ? _("there is no user \"%.100s\"")
                                 : _("there is no account \"%.100s\""),
                             text);
        if (json_object_get(all, name))
            return cell_fail(error, cell, _("\"%s\" already has a row"), name);
        json_object_set(all, name, scores);
    }
    return true;
}

json_t *scores_read(const char *csv, const json_t *criteria, const json_t *known, GError **error)
{
    owned(sheet) sheet = sheet_parse(csv, error);
    struct layout layout = {sheet};

    if (!sheet || !find_headings(&layout, error))
        return NULL;
    g_autoptr(json_t) result =
        json_pack("{s:s, s:[], s:[], s:{}}", "kind", layout.kind, "imported", "ignored", "scores");

    return read_headings(&layout, criteria, result, error) &&
                   read_rows(&layout, json_object_get(known, layout.kind),
                             json_object_get(result, "scores"), error)
               ? g_steal_pointer(&result)
               : NULL;
}

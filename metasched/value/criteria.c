/* The sheet has a matrix for the goal, and one for each criterion that has others under it. A
 * matrix is a row of headings, with its subject in the corner, and a row for each heading. */
#include "metasched/value/criteria.h"

#include "metasched/value/ahp.h"
#include "metasched/value/figure.h"

#include <math.h>

#define RECIPROCAL_TOLERANCE 0.02
#define DIRECTION "^(.*?) ?\\((lower|higher)( is better)?\\)\\z"

enum direction { DIRECTION_UNSAID, DIRECTION_HIGHER, DIRECTION_LOWER };

struct criterion {
    char name[CRITERION_MAX_BYTES + 1];
    enum direction direction;
    struct cell cell;
    int parent;      /* an index; -1 for the goal */
    int first_child; /* its children are adjacent; 0 for a leaf */
    int children;
    double local_weight;
    double consistency_ratio;
};

struct hierarchy {
    const struct sheet *sheet;
    struct criterion criteria[CRITERIA_MAX + 1];
    int count;
};

/* One matrix while it is read. */
struct matrix {
    struct criterion *subject;
    struct criterion *members;
    int rows[AHP_MAX_SIZE]; /* of the sheet, for each member; 0 until it is found */
    struct comparisons comparisons;
};

static bool read_label(const struct sheet *sheet, struct cell cell, struct criterion *criterion,
                       GError **error)
{
    g_autofree char *key = heading_key(sheet_text(sheet, cell));

    *criterion = (struct criterion){.cell = cell};
    if (strlen(key) > CRITERION_MAX_BYTES)
        return cell_fail(error, cell, _("a name can have at most %d bytes"), CRITERION_MAX_BYTES);
    g_auto(GStrv) parts = g_regex_split_simple(DIRECTION, key, 0, 0);
    const bool directed = g_strv_length(parts) > 2;

    g_strlcpy(criterion->name, directed ? parts[1] : key, sizeof criterion->name);
    if (directed)
        criterion->direction = g_str_equal(parts[2], "lower") ? DIRECTION_LOWER : DIRECTION_HIGHER;
    return true;
}

static int find_name(const struct criterion *criteria, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (g_str_equal(criteria[i].name, name))
            return i;
    return -1;
}

static bool read_subject(struct hierarchy *all, struct cell corner, struct matrix *matrix,
                         GError **error)
{
    struct criterion label;

    if (!read_label(all->sheet, corner, &label, error))
        return false;
    if (all->count == 0) {
        all->criteria[all->count++] = (struct criterion){"value", .parent = -1};
        matrix->subject = all->criteria;
        return true;
    }
    const int found = find_name(all->criteria + 1, all->count - 1, label.name);

    if (found < 0) {
        cell_fail(error, corner, _("\"%s\" is not a criterion of a matrix above"), label.name);
        error_hint(error, _("A further matrix has in its corner the criterion that it divides."));
        return false;
    }
    matrix->subject = &all->criteria[found + 1];
    return !matrix->subject->children ||
           cell_fail(error, corner, _("\"%s\" already has a matrix or a row"), label.name);
}

static bool read_headings(struct hierarchy *all, struct cell cell, struct matrix *matrix,
                          GError **error)
{
    matrix->subject->first_child = all->count;
    matrix->members = &all->criteria[all->count];
    for (cell.column++; cell.column < sheet_row_end(all->sheet, cell.row); cell.column++) {
        struct criterion label;

        if (!read_label(all->sheet, cell, &label, error))
            return false;
        if (!*label.name || !label.name[strspn(label.name, G_CSET_DIGITS "/.,")])
            return cell_fail(error, cell, _("the name of a criterion should stand here"));
        if (find_name(all->criteria + 1, all->count - 1, label.name) >= 0)
            return cell_fail(error, cell, _("there is already a criterion \"%s\""), label.name);
        if (matrix->subject->children == AHP_MAX_SIZE || all->count > CRITERIA_MAX)
            return cell_fail(error, cell,
                             _("there can be at most %d criteria in a matrix, and %d in all"),
                             AHP_MAX_SIZE, CRITERIA_MAX);
        label.parent = (int)(matrix->subject - all->criteria);
        all->criteria[all->count++] = label;
        matrix->comparisons.size = ++matrix->subject->children;
    }
    return true;
}

/* Leaves `cell` in the matrix's last row. */
static bool find_rows(const struct sheet *sheet, struct cell *cell, struct matrix *matrix,
                      GError **error)
{
    const int size = matrix->comparisons.size;

    for (int found = 0; found < size && cell->row < sheet_height(sheet);) {
        struct criterion label;

        if (!sheet_row_end(sheet, ++cell->row))
            continue;
        if (!read_label(sheet, *cell, &label, error))
            return false;
        const int i = find_name(matrix->members, size, label.name);

        if (i < 0 || matrix->rows[i])
            return cell_fail(error, *cell,
                             _("\"%s\" is not one of the headings in row %d that still lack a row"),
                             label.name, matrix->members->cell.row + 1);
        struct criterion *member = &matrix->members[i];

        if (label.direction && member->direction && label.direction != member->direction)
            return cell_fail(error, *cell, _("it contradicts cell %s"),
                             cell_name(member->cell).text);
        if (sheet_row_end(sheet, cell->row) > cell->column + 1 + size)
            return cell_fail(error, (struct cell){cell->row, sheet_row_end(sheet, cell->row) - 1},
                             _("it has no heading"));
        member->direction = MAX(member->direction, label.direction);
        matrix->rows[i] = cell->row;
        found++;
    }
    for (int i = 0; i < size; i++)
        if (!matrix->rows[i])
            return cell_fail(error, matrix->members[i].cell, _("\"%s\" has no row below it"),
                             matrix->members[i].name);
    return true;
}

static struct cell cell_of(const struct matrix *matrix, int row, int column)
{
    return (struct cell){matrix->rows[row], matrix->members[column].cell.column};
}

/* 0 for an empty cell. */
static bool read_ratio(const struct sheet *sheet, struct cell cell, double *ratio, GError **error)
{
    const char *text = sheet_text(sheet, cell);

    *ratio = 0;
    return !*text || g_str_equal(text, "-") || ratio_read(sheet, cell, ratio, error);
}

/* Of two that agree, the larger counts, since the other may be rounded. */
static bool read_pair(const struct sheet *sheet, struct matrix *matrix, int i, int j,
                      GError **error)
{
    const struct cell upper = cell_of(matrix, i, j), lower = cell_of(matrix, j, i);
    double ratio, opposite;

    if (!read_ratio(sheet, upper, &ratio, error) || !read_ratio(sheet, lower, &opposite, error))
        return false;
    if (i == j && ratio != 0 && ratio != 1)
        return cell_fail(error, upper, _("it compares \"%s\" with itself, and must be 1"),
                         matrix->members[i].name);
    if (i != j && ratio == 0 && opposite == 0)
        return cell_fail(error, upper, _("it is empty, and so is %s: compare \"%s\" with \"%s\""),
                         cell_name(lower).text, matrix->members[i].name, matrix->members[j].name);
    if (ratio != 0 && opposite != 0 &&
        fabs(fmin(ratio, opposite) - 1 / fmax(ratio, opposite)) >
            RECIPROCAL_TOLERANCE / sqrt(fmax(ratio, opposite)))
        return cell_fail(error, lower, _("\"%.60s\" is not the reciprocal of \"%.60s\" in cell %s"),
                         sheet_text(sheet, lower), sheet_text(sheet, upper), cell_name(upper).text);
    ratio = i == j ? 1 : ratio >= opposite ? ratio : 1 / opposite;
    matrix->comparisons.ratios[i][j] = ratio;
    matrix->comparisons.ratios[j][i] = 1 / ratio;
    return true;
}

static char *format_ratio(double ratio)
{
    return g_strdup_printf(ratio < 1 ? "1/%.3g" : "%.3g", fmax(ratio, 1 / ratio));
}

static bool refuse_inconsistent(const struct sheet *sheet, const struct matrix *matrix,
                                GError **error)
{
    const struct amendment fix = ahp_amend(&matrix->comparisons);
    const bool upper = *sheet_text(sheet, cell_of(matrix, fix.row, fix.column));
    const int i = upper ? fix.row : fix.column, j = upper ? fix.column : fix.row;
    g_autofree char *given = format_ratio(matrix->comparisons.ratios[i][j]);
    g_autofree char *better = format_ratio(upper ? fix.ratio : 1 / fix.ratio);

    error_set(error, ERR_INVALID_INPUT,
              _("the comparisons for \"%s\" contradict each other: their consistency ratio is "
                "%.3f, and may be at most 0.1"),
              matrix->subject->name, ceil(matrix->subject->consistency_ratio * 1000) / 1000);
    error_detail(error,
                 matrix->comparisons.size == 3
                     ? _("Cell %s has \"%s\" against \"%s\" as %s. Of three comparisons, a change "
                         "to either other may serve too.")
                     : _("Most at fault is cell %s, which has \"%s\" against \"%s\" as %s."),
                 cell_name(cell_of(matrix, i, j)).text, matrix->members[i].name,
                 matrix->members[j].name, given);
    error_hint(error,
               fix.consistency_ratio <= AHP_MAX_INCONSISTENCY
                   ? _("With %s there, the ratio would be %.3f.")
                   : _("With %s there, the ratio would be %.3f, so another must change too."),
               better, fix.consistency_ratio);
    return false;
}

/* Leaves `cell`, which is the corner, in the matrix's last row. */
static bool read_matrix(struct hierarchy *all, struct cell *cell, GError **error)
{
    struct matrix matrix = {0};

    if (!read_subject(all, *cell, &matrix, error) || !read_headings(all, *cell, &matrix, error) ||
        !find_rows(all->sheet, cell, &matrix, error))
        return false;
    for (int i = 0; i < matrix.comparisons.size; i++)
        for (int j = i; j < matrix.comparisons.size; j++)
            if (!read_pair(all->sheet, &matrix, i, j, error))
                return false;
    const struct priorities priorities = ahp_weigh(&matrix.comparisons);

    for (int i = 0; i < matrix.comparisons.size; i++)
        matrix.members[i].local_weight = priorities.weights[i];
    matrix.subject->consistency_ratio = priorities.consistency_ratio;
    return priorities.consistency_ratio <= AHP_MAX_INCONSISTENCY ||
           refuse_inconsistent(all->sheet, &matrix, error);
}

static void list_criteria(const struct hierarchy *all, const struct criterion *criterion, int depth,
                          double weight, json_t *list)
{
    const bool measured = g_str_equal(criterion->name, CRITERION_USE) ||
                          g_str_equal(criterion->name, CRITERION_RELIABILITY);
    const char *better = criterion->direction == DIRECTION_LOWER ? "lower" : "higher";
    const char *source = measured ? "accounting" : "import";
    const bool leaf = !criterion->children;

    json_array_append_new(
        list, json_pack("{s:s, s:s?, s:i, s:f, s:o, s:s?, s:s?}", "name", criterion->name, "parent",
                        depth ? all->criteria[criterion->parent].name : NULL, "depth", depth,
                        "weight", weight, "consistency_ratio",
                        leaf ? json_null() : json_real(criterion->consistency_ratio), "better",
                        leaf ? better : NULL, "source", leaf ? source : NULL));
    for (int i = 0; i < criterion->children; i++) {
        const struct criterion *child = &all->criteria[criterion->first_child + i];

        list_criteria(all, child, depth + 1, weight * child->local_weight, list);
    }
}

static bool read_hierarchy(struct hierarchy *all, GError **error)
{
    struct cell cell = {0, sheet_margin(all->sheet)};

    /* A row with nothing but its first cell is a title or a note. */
    for (; cell.row < sheet_height(all->sheet); cell.row++)
        if (sheet_row_end(all->sheet, cell.row) > cell.column + 1 &&
            !read_matrix(all, &cell, error))
            return false;
    for (int i = 1; i < all->count; i++)
        if (all->criteria[i].children && all->criteria[i].direction)
            return cell_fail(
                error, all->criteria[i].cell,
                _("only a criterion without a matrix can say \"lower\" or \"higher\""));
    if (all->count == 0) {
        error_set(error, ERR_INVALID_INPUT, _("the file has no matrix of comparisons"));
        error_hint(error, _("Name the criteria along the first row, and down the first column."));
    }
    return all->count > 0;
}

json_t *criteria_read(const char *csv, GError **error)
{
    owned(sheet) sheet = sheet_parse(csv, error);
    g_autofree struct hierarchy *all = g_new0(struct hierarchy, 1);

    all->sheet = sheet;
    if (!sheet || !read_hierarchy(all, error))
        return NULL;
    json_t *list = json_array();

    list_criteria(all, all->criteria, 0, 1, list);
    return list;
}

bool criterion_is_imported(const json_t *criterion)
{
    return g_strcmp0(json_get_text(criterion, "source"), "import") == 0;
}

/* What runs away from its user's home is given by one site and taken by another. Users without a
 * home take as a site without a name, so that the two sums are equal. */
#include "cli/accounting/accounting.h"
#include "common/json.h"

static const char *const sides[] = {"own", "gave", "took", "net"};
static const char *const units[] = {"cpu_hours", "gpu_hours"};

static void add_hours(json_t *balance, const char *side, const json_t *row, double factor)
{
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        g_autofree char *field = g_strconcat(side, "_", units[i], NULL);
        const double sum = json_number_value(json_object_get(balance, field)) +
                           factor * json_number_value(json_object_get(row, units[i]));

        json_object_set_new(balance, field, json_real(sum));
    }
}

/* `party` is the field of the row that names the site. */
static json_t *find_balance(GTree *balances, const json_t *row, const char *party)
{
    const char *period = json_get_text(row, "period"), *site = json_get_text(row, party);
    g_autofree char *key = g_strconcat(period ? period : "", " ", site ? site : "~", NULL);
    json_t *balance = g_tree_lookup(balances, key);

    if (balance)
        return balance;
    balance = json_pack("{s:s*, s:s?}", "period", period, "site", site);
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++)
        add_hours(balance, sides[i], row, 0);
    g_tree_insert(balances, g_steal_pointer(&key), balance);
    return balance;
}

static int compare_keys(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(a, b);
}

static gboolean hand_over(G_GNUC_UNUSED void *key, void *balance, void *list)
{
    json_array_append_new(list, balance);
    return FALSE;
}

json_t *balance_of(const json_t *usage)
{
    g_autoptr(GTree) balances = g_tree_new_full(compare_keys, NULL, g_free, NULL);
    json_t *list = json_array();

    for (size_t i = 0; i < json_array_size(usage); i++) {
        const json_t *row = json_array_get(usage, i);
        json_t *host = find_balance(balances, row, "site");
        json_t *home = find_balance(balances, row, "home");

        if (host == home) {
            add_hours(host, "own", row, 1);
            continue;
        }
        add_hours(host, "gave", row, 1);
        add_hours(host, "net", row, 1);
        add_hours(home, "took", row, 1);
        add_hours(home, "net", row, -1);
    }
    g_tree_foreach(balances, hand_over, list);
    return list;
}

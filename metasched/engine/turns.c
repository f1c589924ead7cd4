/* Each node is a heap of what lies under it, by their first jobs. None in the tree is empty, but
 * for the top. Nodes are kept from cycle to cycle, for their memory alone. */
#include "metasched/engine/turns.h"

#include "metasched/engine/heap.h"

/* A node of the share tree, over other rounds; or a lane, over its groups. */
struct round {
    struct group *winner;
    GPtrArray *heap;
    bool is_lane;
};

struct turns {
    GCompareDataFunc order;
    void *context;
    GPtrArray *of_shares; /* of struct round, by the share's index. The top is the first */
    GPtrArray *of_lanes;
    size_t left;
};

static void round_free(void *round)
{
    g_ptr_array_unref(((struct round *)round)->heap);
    g_free(round);
}

static struct round *round_at(GPtrArray *rounds, size_t index, bool is_lane)
{
    while (rounds->len <= index) {
        const struct round round = {NULL, g_ptr_array_new(), is_lane};

        g_ptr_array_add(rounds, g_memdup2(&round, sizeof round));
    }
    return rounds->pdata[index];
}

struct turns *turns_new(GCompareDataFunc order, void *context)
{
    const struct turns turns = {order, context, g_ptr_array_new_with_free_func(round_free),
                                g_ptr_array_new_with_free_func(round_free)};

    round_at(turns.of_shares, 0, false);
    return g_memdup2(&turns, sizeof turns);
}

void turns_free(struct turns *turns)
{
    g_ptr_array_unref(turns->of_shares);
    g_ptr_array_unref(turns->of_lanes);
    g_free(turns);
}

static int compare_groups(const void *left, const void *right, void *data)
{
    const struct group *a = left, *b = right;
    const struct turns *turns = data;

    if (a->first.priority != b->first.priority && a->first.reservation == b->first.reservation)
        return a->first.priority > b->first.priority ? -1 : 1;
    if (a->facts.lingers != b->facts.lingers)
        return a->facts.lingers ? 1 : -1;
    return turns->order(a, b, turns->context);
}

static int compare_rounds(const void *left, const void *right, void *data)
{
    const struct round *a = left, *b = right;
    const struct turns *turns = data;

    return turns->order(a->winner, b->winner, turns->context);
}

static GCompareDataFunc comparison_in(const struct round *round)
{
    return round->is_lane ? compare_groups : compare_rounds;
}

static void name_winner(struct round *round)
{
    void *first = round->heap->len > 0 ? round->heap->pdata[0] : NULL;

    round->winner = round->is_lane || !first ? first : ((struct round *)first)->winner;
}

static void play(struct turns *turns, struct round *round)
{
    for (size_t i = 0; !round->is_lane && i < round->heap->len; i++)
        play(turns, round->heap->pdata[i]);
    heap_build(round->heap, comparison_in(round), turns);
    name_winner(round);
}

static void enter(struct turns *turns, const struct gs_share *share, struct round *entrant)
{
    struct round *round = round_at(turns->of_shares, (size_t)share->index, false);

    if (round->heap->len == 0 && share->parent)
        enter(turns, share->parent, round);
    g_ptr_array_add(round->heap, entrant);
}

static void disband(struct round *round)
{
    for (size_t i = 0; !round->is_lane && i < round->heap->len; i++)
        disband(round->heap->pdata[i]);
    g_ptr_array_set_size(round->heap, 0);
}

void turns_begin(struct turns *turns, const GPtrArray *lanes)
{
    disband(turns->of_shares->pdata[0]);
    turns->left = 0;
    for (size_t i = 0; i < lanes->len; i++) {
        const struct lane *lane = lanes->pdata[i];
        struct round *round = round_at(turns->of_lanes, i, true);

        g_ptr_array_extend(round->heap, lane->groups, NULL, NULL);
        turns->left += lane->groups->len;
        enter(turns, lane->standing.user, round);
    }
    play(turns, turns->of_shares->pdata[0]);
}

struct group *turns_first(const struct turns *turns)
{
    return ((const struct round *)turns->of_shares->pdata[0])->winner;
}

size_t turns_left(const struct turns *turns)
{
    return turns->left;
}

/* Says whether the round is over. */
static bool replay_winner(struct turns *turns, struct round *round, bool leaves)
{
    if (round->is_lane ? leaves : replay_winner(turns, round->heap->pdata[0], leaves))
        heap_pop(round->heap, comparison_in(round), turns);
    else
        heap_sink(round->heap, comparison_in(round), turns);
    name_winner(round);
    return !round->winner;
}

void turns_pass(struct turns *turns)
{
    turns->left--;
    replay_winner(turns, turns->of_shares->pdata[0], true);
}

void turns_replay(struct turns *turns)
{
    replay_winner(turns, turns->of_shares->pdata[0], false);
}

/* Says whether any lane has left. */
static bool thin_out(struct turns *turns, struct round *round,
                     bool (*leaves)(struct group *group, void *context))
{
    void **items = round->heap->pdata;
    bool changed = false;
    int kept = 0;

    for (size_t i = 0; i < round->heap->len; i++) {
        if (round->is_lane && !leaves(items[i], turns->context))
            return false;
        changed |= round->is_lane || thin_out(turns, items[i], leaves);
        if (!round->is_lane && ((struct round *)items[i])->winner)
            items[kept++] = items[i];
    }
    if (!changed)
        return false;
    turns->left -= round->is_lane ? round->heap->len : 0;
    g_ptr_array_set_size(round->heap, kept);
    heap_build(round->heap, comparison_in(round), turns);
    name_winner(round);
    return true;
}

void turns_drop(struct turns *turns, bool (*leaves)(struct group *group, void *context))
{
    thin_out(turns, turns->of_shares->pdata[0], leaves);
}

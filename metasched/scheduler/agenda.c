/* Visits are made in the order in which they came due, so the first to ask is the first served. */
#include "metasched/scheduler/agenda.h"

#include "metasched/engine/desk.h"
#include "metasched/store/bookings.h"

enum { VISITS_BETWEEN_CYCLES = 20 };

struct appointment {
    int64_t reservation;
    int64_t due;
};

struct agenda {
    GSequence *by_time; /* of struct appointment */
    GHashTable *places; /* in that, by reservation */
};

struct agenda *agenda_new(void)
{
    const struct agenda agenda = {g_sequence_new(g_free),
                                  g_hash_table_new(g_int64_hash, g_int64_equal)};

    return g_memdup2(&agenda, sizeof agenda);
}

void agenda_free(struct agenda *agenda)
{
    g_hash_table_unref(agenda->places);
    g_sequence_free(agenda->by_time);
    g_free(agenda);
}

static int soonest_first(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    const struct appointment *a = left, *b = right;

    return (a->due != b->due ? a->due < b->due : a->reservation < b->reservation) ? -1 : 1;
}

static void book_visit(struct agenda *agenda, int64_t reservation, int64_t due)
{
    GSequenceIter *place = g_hash_table_lookup(agenda->places, &reservation);
    struct appointment *appointment =
        place ? g_sequence_get(place)
              : g_memdup2(&(struct appointment){reservation, due}, sizeof *appointment);

    appointment->due = MIN(appointment->due, due);
    if (place)
        g_sequence_sort_changed(place, soonest_first, NULL);
    else
        g_hash_table_insert(
            agenda->places, &appointment->reservation,
            g_sequence_insert_sorted(agenda->by_time, appointment, soonest_first, NULL));
}

void agenda_add(struct agenda *agenda, int64_t reservation)
{
    book_visit(agenda, reservation, time_now());
}

int64_t agenda_next(const struct agenda *agenda)
{
    GSequenceIter *first = g_sequence_get_begin_iter(agenda->by_time);

    return g_sequence_iter_is_end(first) ? INT64_MAX
                                         : ((struct appointment *)g_sequence_get(first))->due;
}

static int64_t take_first(struct agenda *agenda)
{
    GSequenceIter *first = g_sequence_get_begin_iter(agenda->by_time);
    const int64_t reservation = ((struct appointment *)g_sequence_get(first))->reservation;

    g_hash_table_remove(agenda->places, &reservation);
    g_sequence_remove(first);
    return reservation;
}

struct visit {
    struct engine *engine;
    struct desk_outcome outcome;
    bool changed_parts;
};

static const struct past_usage *step(struct reservation *reservation, void *context)
{
    struct visit *visit = context;

    engine_set_time(visit->engine, time_now());
    visit->outcome = desk_step(visit->engine, reservation);
    for (size_t i = 0; i < reservation->parts->len; i++)
        visit->changed_parts |= ((struct part *)reservation->parts->pdata[i])->changed;
    return visit->outcome.charged ? &visit->outcome.usage : NULL;
}

bool agenda_work(struct agenda *agenda, struct store *store, struct engine *engine, GError **error)
{
    struct visit visit = {engine};

    for (int left = VISITS_BETWEEN_CYCLES;
         left > 0 && !visit.changed_parts && agenda_next(agenda) <= time_now(); left--) {
        const int64_t reservation = take_first(agenda);

        visit = (struct visit){engine};
        if (!booking_visit(store, reservation, step, &visit, error))
            return false;
        if (visit.outcome.next_visit)
            book_visit(agenda, reservation, visit.outcome.next_visit);
    }
    return true;
}

/* A want goes to one site for all of its windows. Wants never share a site, and windows never
 * overlap, so each part can be fitted on its own. */
#include "metasched/engine/planner.h"

#include "common/calendar.h"
#include "info-service/allot.h"
#include "metasched/engine/internal.h"

enum { STARTS_TRIED = 2000, CLASHES_NAMED = 8, SITES_EXPLAINED = 5, USER_MAX_PARTS = 1000 };

/* A manager refuses a reservation that meets a job's time limit. It counts the last second, may
 * have started jobs since its report, and rounds limits up by as much as a minute. So each refusal
 * has the next try keep further from the jobs. */
static const int64_t leeways_ms[] = {1000, 15000, 75000};
enum { LAST_LEEWAY = G_N_ELEMENTS(leeways_ms) - 1 };

static const struct want *want_at(const struct booking *booking, size_t index)
{
    return &g_array_index(booking->wants, struct want, index);
}

static struct outlook outlook_for(const struct engine *engine, const struct site *site,
                                  int64_t start, int64_t until, int refusals)
{
    return (struct outlook){
        engine->cycle.now, start, until, allot_margin_ms(site, engine->charter->tunables.margin_s),
        .leeway_ms = site->status.can_reserve ? leeways_ms[MIN(refusals, LAST_LEEWAY)] : 0};
}

static bool is_avoided(const struct reservation *reservation, const struct site *site)
{
    for (size_t i = 0; i < json_array_size(reservation->avoided); i++)
        if (json_integer_value(json_array_get(reservation->avoided, i)) == site->id)
            return true;
    return false;
}

/* Not one that has refused it; then one that enforces it; then the largest. */
static int best_site_first(const void *left, const void *right, void *reservation)
{
    const struct site *a = *(struct site *const *)left, *b = *(struct site *const *)right;

    if (is_avoided(reservation, a) != is_avoided(reservation, b))
        return is_avoided(reservation, a) ? 1 : -1;
    if (a->status.can_reserve != b->status.can_reserve)
        return a->status.can_reserve ? -1 : 1;
    return compare_times(&(int64_t){site_total(b).cpus}, &(int64_t){site_total(a).cpus});
}

static void add_sentence(GString *text, const char *clause)
{
    g_string_append_printf(text, "%s%c%s.", text->len ? " " : "", g_ascii_toupper(clause[0]),
                           clause + 1);
}

/* The sites that could hold the want at some time, the best first. */
static GPtrArray *find_sites(const struct engine *engine, const struct reservation *reservation,
                             const struct want *want, GError **error)
{
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    g_autoptr(GString) detail = g_string_new(NULL);

    for (size_t i = 0, explained = 0; i < engine->seats->len; i++) {
        const struct seat *seat = engine->seats->pdata[i];

        if (!seat->site || seat->view.reservation || (want->site && want->site != seat->id))
            continue;
        g_autofree char *obstacle =
            seat->site->parts->len + REPEAT_MAX_WINDOWS > SITE_MAX_PARTS
                ? g_strdup_printf(_("site \"%s\" has all the reservations that it can take"),
                                  seat->view.name)
                : allot_obstacle(seat->site, reservation, want);

        if (!obstacle)
            g_ptr_array_add(sites, seat->site);
        else if (explained++ < SITES_EXPLAINED)
            add_sentence(detail, obstacle);
    }
    g_ptr_array_sort_with_data(sites, best_site_first, (void *)reservation);
    if (sites->len > 0)
        return g_steal_pointer(&sites);
    error_set(error, ERR_UNPLACEABLE, _("cannot reserve that at any time"));
    error_detail(error, "%s", detail->len ? detail->str : _("There is no such site."));
    error_hint(error, _("\"grid sites\" shows what each site has."));
    return NULL;
}

static struct part *fit_part(const struct reservation *reservation, const struct site *site,
                             size_t want, struct outlook outlook)
{
    const struct part part = {.reservation = reservation->id,
                              .site = site->id,
                              .want = (int)want,
                              .start = outlook.start,
                              .ordered =
                                  allot_new(site, want_at(&reservation->booking, want), &outlook),
                              .revision = 1,
                              .changed = true};

    return part.ordered.nodes ? g_memdup2(&part, sizeof part) : NULL;
}

struct search {
    const struct engine *engine;
    const struct reservation *reservation;
    GPtrArray *sites; /* for each want, an array of those that might do */
    int64_t length_ms;
    int refusals;
};

static struct outlook outlook_at(const struct search *search, const struct site *site,
                                 int64_t start)
{
    return outlook_for(search->engine, site, start, start + search->length_ms, search->refusals);
}

/* A window that ends where another begins gives up the other's margin. Says whether it is such. */
static bool leave_margin(const struct site *site, struct outlook *outlook)
{
    const int64_t until = outlook->until;

    for (size_t i = 0; i < site->parts->len; i++) {
        const struct part *next = site->parts->pdata[i];

        if (next->start >= until && next->ordered.from > (outlook->start + until) / 2)
            outlook->until = MIN(outlook->until, next->ordered.from);
    }
    return outlook->until < until;
}

static struct part *fit_window(const struct search *search, const struct site *site, size_t want,
                               int64_t start)
{
    struct outlook outlook = outlook_at(search, site, start);
    struct part *part = fit_part(search->reservation, site, want, outlook);

    return !part && search->reservation->booking.timing == TIMING_FIXED &&
                   leave_margin(site, &outlook)
               ? fit_part(search->reservation, site, want, outlook)
               : part;
}

/* Appends the want's parts for all `count` starts, or nothing. */
static bool fit_want(const struct search *search, size_t want, const int64_t *starts, size_t count,
                     GPtrArray *parts)
{
    const GPtrArray *sites = search->sites->pdata[want];
    const guint before = parts->len;

    for (size_t s = 0; s < sites->len; s++) {
        struct part *part;

        while (parts->len - before < count &&
               (part = fit_window(search, sites->pdata[s], want, starts[parts->len - before]))) {
            if (parts->len > before)
                part->ordered.from =
                    MAX(part->ordered.from,
                        ((struct part *)parts->pdata[parts->len - 1])->ordered.until);
            g_ptr_array_add(parts, part);
        }
        if (parts->len - before == count)
            return true;
        g_ptr_array_set_size(parts, (int)before);
    }
    return false;
}

static GPtrArray *fit_all(const struct search *search, const int64_t *starts, size_t count)
{
    g_autoptr(GPtrArray) parts = part_array_new();

    for (size_t want = 0; want < search->sites->len; want++)
        if (!fit_want(search, want, starts, count, parts))
            return NULL;
    return g_steal_pointer(&parts);
}

/* The parts of one window at the first start from `after` on that works, or NULL. */
static GPtrArray *fit_earliest(const struct search *search, int64_t after)
{
    g_autoptr(GArray) starts = g_array_append_val(g_array_new(FALSE, FALSE, sizeof after), after);

    for (size_t want = 0; want < search->sites->len; want++) {
        const GPtrArray *sites = search->sites->pdata[want];

        for (size_t s = 0; s < sites->len; s++) {
            const struct outlook outlook = outlook_at(search, sites->pdata[s], 0);

            timeline_openings(sites->pdata[s], outlook.now, outlook.margin_ms + outlook.leeway_ms,
                              starts);
        }
    }
    g_array_sort(starts, compare_times);
    for (size_t i = 0, tried = 0; i < starts->len; i++) {
        const int64_t opening = g_array_index(starts, int64_t, i);
        /* A later one is a whole second, which a person can ask for again. */
        const int64_t start = tried ? (opening + 999) / 1000 * 1000 : opening;

        if (start < after || start + search->length_ms >= TIME_UNKNOWN)
            continue;
        GPtrArray *parts = fit_all(search, &start, 1);

        if (parts)
            return parts;
        after = start + 1;
        if (++tried >= STARTS_TRIED) /* strides keep the cost down, at the price of a later start */
            i += (starts->len - i - 1) / 4;
    }
    return NULL;
}

static void explain_window(const struct search *search, int64_t start, GString *detail)
{
    for (size_t want = 0; want < search->sites->len; want++) {
        const GPtrArray *sites = search->sites->pdata[want];
        g_autoptr(GPtrArray) fitted = part_array_new();

        if (fit_want(search, want, &start, 1, fitted))
            continue;
        for (size_t s = 0; s < MIN(sites->len, SITES_EXPLAINED); s++) {
            const struct outlook outlook = outlook_at(search, sites->pdata[s], start);
            g_autofree char *clash = allot_clash(
                sites->pdata[s], want_at(&search->reservation->booking, want), &outlook);

            add_sentence(detail, clash);
        }
    }
}

static void refuse_window(const struct search *search, int64_t start, GError **error)
{
    GTimeZone *zone = search->reservation->zone;
    const struct search wary = {search->engine, search->reservation, search->sites,
                                search->length_ms, LAST_LEEWAY};
    g_autoptr(GPtrArray) later = fit_earliest(&wary, MAX(start, search->engine->cycle.now));
    g_autofree char *asked = format_moment(start, zone);
    g_autofree char *offered =
        later ? format_moment(((struct part *)later->pdata[0])->start, zone) : NULL;
    g_autoptr(GString) detail = g_string_new(NULL);

    explain_window(search, start, detail);
    error_set(error, ERR_UNPLACEABLE, _("cannot reserve that at %s"), asked);
    error_detail(error, "%s", detail->str);
    if (offered)
        error_hint(error, _("The earliest start that would work is %s."), offered);
    else
        error_hint(error,
                   _("No later start is known, since jobs without a time limit have the room."));
}

/* Names the windows that fail, at the site that is short of the fewest if it may be any. */
static void refuse_repeat(const struct search *search, const GArray *starts, GError **error)
{
    GPtrArray *choices = search->sites->pdata[0];
    g_autoptr(GArray) fewest = NULL;
    struct search narrowed = *search;
    void *best = NULL;
    g_autoptr(GPtrArray) sites = g_ptr_array_copy(search->sites, NULL, NULL);
    g_autoptr(GPtrArray) one = g_ptr_array_new();

    g_ptr_array_set_free_func(sites, NULL);
    g_ptr_array_add(one, NULL);
    sites->pdata[0] = one;
    narrowed.sites = sites;
    for (size_t s = 0; s < choices->len; s++) {
        g_autoptr(GArray) failed = g_array_new(FALSE, FALSE, sizeof(int64_t));

        one->pdata[0] = choices->pdata[s];
        for (size_t i = 0; i < starts->len; i++) {
            g_autoptr(GPtrArray) parts = fit_all(&narrowed, &g_array_index(starts, int64_t, i), 1);

            if (!parts)
                g_array_append_val(failed, g_array_index(starts, int64_t, i));
        }
        if (!fewest || failed->len < fewest->len) {
            g_clear_pointer(&fewest, g_array_unref);
            fewest = g_steal_pointer(&failed);
            best = choices->pdata[s];
        }
    }
    if (!fewest)
        return;
    g_autoptr(GString) detail = g_string_new(NULL);
    g_autoptr(GString) days = g_string_new(NULL);

    one->pdata[0] = best;
    for (size_t i = 0; i < fewest->len; i++) {
        g_autofree char *moment =
            format_moment(g_array_index(fewest, int64_t, i), search->reservation->zone);

        g_string_append_printf(days, "%s%.10s", i ? "," : "", moment);
        if (i >= CLASHES_NAMED)
            continue;
        g_string_append_printf(detail, "%s%s:", i ? " " : "", moment);
        explain_window(&narrowed, g_array_index(fewest, int64_t, i), detail);
    }
    error_set(error, ERR_UNPLACEABLE, _("cannot reserve %u of the %u windows"), fewest->len,
              starts->len);
    error_detail(error, "%s", detail->str);
    error_hint(error, _("Choose another hour, or leave them out with --except %s."), days->str);
}

/* What is still ahead of the parts, or of `allotments` in their place if those are given. */
static bool check_limits(const struct engine *engine, const struct reservation *reservation,
                         const GPtrArray *parts, const GArray *allotments, GError **error)
{
    const struct tunables *settings = &engine->charter->tunables;
    const int64_t now = engine->cycle.now;
    const int64_t most =
        reservation->max_cpu_hours ? reservation->max_cpu_hours : settings->max_booked_cpu_hours;
    const double others_s = shares_rate(engine->shares, reservation->others);
    double cost_s = 0, earlier_s = 0;
    bool too_far = false;

    for (size_t i = 0; i < parts->len; i++) {
        const struct part *part = parts->pdata[i];
        const struct allotment *old = &part->ordered,
                               *new = allotments ? &g_array_index(allotments, struct allotment, i)
                                                 : old;

        cost_s += shares_rate(engine->shares, allotment_size(new)) *
                  (double)(new->until - MAX(part->start, now)) / 1000;
        if (allotments)
            earlier_s += shares_rate(engine->shares, allotment_size(old)) *
                         (double)(old->until - MAX(part->start, now)) / 1000;
        too_far |= new->until > now + settings->max_ahead_s * 1000 &&
                   (!allotments || new->until > old->until);
    }
    g_autofree char *ahead = format_duration(settings->max_ahead_s);

    if (reservation->unlimited)
        return true;
    if (too_far) {
        error_set(error, ERR_FORBIDDEN, _("cannot reserve further than %s ahead"), ahead);
    } else if (!allotments && reservation->other_parts + parts->len > USER_MAX_PARTS) {
        error_set(error, ERR_FORBIDDEN, _("cannot have more than %d windows reserved"),
                  USER_MAX_PARTS);
    } else if (cost_s > earlier_s && others_s + cost_s > (double)most * 3600) {
        error_set(error, ERR_FORBIDDEN, _("cannot have more than %ld CPU-hours reserved"),
                  (long)most);
        error_detail(error,
                     _("This takes %.1f, and your other reservations have %.1f ahead of them."),
                     cost_s / 3600, others_s / 3600);
    } else {
        return true;
    }
    error_hint(error, _("An operator can raise the limit."));
    return false;
}

static GPtrArray *fit_booking(const struct search *search, GError **error)
{
    const struct booking *booking = &search->reservation->booking;
    const int64_t now = search->engine->cycle.now;
    const int64_t *starts = booking->timing == TIMING_FIXED
                                ? (const int64_t *)(const void *)booking->starts->data
                                : &now;
    GPtrArray *parts = booking->timing == TIMING_EARLIEST
                           ? fit_earliest(search, now)
                           : fit_all(search, starts, MAX(booking->starts->len, 1));

    if (!parts && booking->starts->len > 1)
        refuse_repeat(search, booking->starts, error);
    else if (!parts)
        refuse_window(search, starts[0], error);
    return parts;
}

GPtrArray *plan_booking(const struct engine *engine, const struct reservation *reservation,
                        GError **error)
{
    const struct booking *booking = &reservation->booking;
    g_autoptr(GPtrArray) sites = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

    for (size_t i = 0; i < booking->wants->len; i++) {
        GPtrArray *found = find_sites(engine, reservation, want_at(booking, i), error);

        if (!found)
            return NULL;
        g_ptr_array_add(sites, found);
    }
    g_autoptr(GPtrArray) parts =
        fit_booking(&(struct search){engine, reservation, sites, booking->duration_s * 1000,
                                     reservation->tries},
                    error);

    return parts && check_limits(engine, reservation, parts, NULL, error) ? g_steal_pointer(&parts)
                                                                          : NULL;
}

static struct allotment change_part(const struct engine *engine,
                                    const struct reservation *reservation, const struct part *part,
                                    GError **error)
{
    const struct want *old = want_at(&reservation->booking, (size_t)part->want),
                      *new = want_at(&reservation->change, (size_t)part->want);
    const struct site *site = engine_site(engine, part->site);
    g_autofree char *start = format_moment(part->start, reservation->zone);
    g_autofree char *obstacle = site ? allot_obstacle(site, reservation, new)
                                     : g_strdup(_("its site has left the federation"));
    struct allotment allotment = {part->ordered.from,
                                  part->start + reservation->change.duration_s * 1000};

    if (!obstacle && allotment.until <= engine->cycle.now)
        obstacle = g_strdup(_("its end would be in the past"));
    if (!obstacle && new->amount.cpus < old->amount.cpus &&
        allot_in_use(site, part).cpus > new->amount.cpus)
        obstacle =
            g_strdup_printf(_("jobs use %ld of its CPUs now"), (long)allot_in_use(site, part).cpus);
    if (site && !obstacle) {
        struct outlook outlook = outlook_for(engine, site, part->start, allotment.until, 0);
        const bool same_size = memcmp(&old->amount, &new->amount, sizeof old->amount) == 0;
        /* What it holds needs no second look, even if the site's own users have taken some. */
        struct outlook added = {outlook.now, part_is_lost(part) ? part->start : part->ordered.until,
                                allotment.until, 0, part->token};

        if (same_size && (added.start >= added.until || allot_fits(site, &part->ordered, &added))) {
            allotment.nodes = g_array_ref(part->ordered.nodes);
            return allotment;
        }
        allotment = allot_again(site, part, new, outlook);
        if (!allotment.nodes && leave_margin(site, &outlook) && outlook.until > outlook.now)
            allotment = allot_again(site, part, new, outlook);
        outlook.ignored = part->token;
        obstacle = allotment.nodes ? NULL : allot_clash(site, new, &outlook);
    }
    if (obstacle) {
        g_autoptr(GString) detail = g_string_new(NULL);

        add_sentence(detail, obstacle);
        error_set(error, ERR_UNPLACEABLE, _("cannot change the window that starts at %s"), start);
        error_detail(error, "%s", detail->str);
    }
    return allotment;
}

GArray *plan_change(const struct engine *engine, const struct reservation *reservation,
                    const GPtrArray *parts, GError **error)
{
    g_autoptr(GArray) allotments =
        owning_array_new(sizeof(struct allotment), (GDestroyNotify)allotment_clear);

    for (size_t i = 0; i < parts->len; i++) {
        const struct allotment allotment = change_part(engine, reservation, parts->pdata[i], error);

        if (!allotment.nodes)
            return NULL;
        g_array_append_val(allotments, allotment);
    }
    return check_limits(engine, reservation, parts, allotments, error)
               ? g_steal_pointer(&allotments)
               : NULL;
}

struct allotment plan_repair(const struct engine *engine, const struct reservation *reservation,
                             const struct part *part)
{
    const struct site *site = engine_site(engine, part->site);

    /* What a site's admin has deleted is not made again behind their back. */
    if (!site || !site->bookable || part_is_lost(part))
        return (struct allotment){0};
    return allot_again(site, part, want_at(&reservation->booking, (size_t)part->want),
                       outlook_for(engine, site, part->start, part->ordered.until, 0));
}

/* A part that is lost has no enclave, so its jobs count as the site's. */
static bool has_jobs(const struct site *site, const struct part *part, int64_t now)
{
    for (size_t i = 0; part->start <= now && i < site->runs->len; i++)
        if (((struct run *)site->runs->pdata[i])->job.reservation == part->reservation)
            return true;
    return allot_in_use(site, part).cpus > 0;
}

struct part *plan_move(const struct engine *engine, const struct reservation *reservation,
                       const struct part *part)
{
    const struct want *want = want_at(&reservation->booking, (size_t)part->want);
    const struct site *own = engine_site(engine, part->site);
    const bool is_free = !want->site && (!own || !has_jobs(own, part, engine->cycle.now));
    g_autoptr(GPtrArray) sites = is_free ? find_sites(engine, reservation, want, NULL) : NULL;
    struct part *moved = NULL;

    for (size_t i = 0; sites && !moved && i < sites->len; i++)
        if (sites->pdata[i] != own)
            moved =
                fit_part(reservation, sites->pdata[i], (size_t)part->want,
                         outlook_for(engine, sites->pdata[i], part->start, part->ordered.until, 0));
    return moved;
}

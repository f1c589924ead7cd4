/* An enclave shares its site's counters and its cap on jobs. The cap on CPUs counts whole parts. */
#include "info-service/caps.h"

#include "info-service/enclave.h"

struct tally {
    int64_t jobs;
    int64_t cpus;
    int64_t counter;
};

static void add_runs(struct tally *tally, const struct site *site, const char *counter, int64_t now,
                     int64_t time)
{
    for (size_t i = 0; i < site->runs->len; i++) {
        const struct run *run = site->runs->pdata[i];

        if (time > now && timeline_end(run->until, now) <= time)
            continue;
        tally->jobs++;
        tally->cpus += site->part ? 0 : run->size.cpus;
        tally->counter += counter && run->request ? request_counter(run->request, counter) : 0;
    }
}

/* `counter` may be NULL. */
static struct tally tally_at(const struct site *site, const char *counter, int64_t now,
                             int64_t time)
{
    struct tally tally = {0};

    add_runs(&tally, site, counter, now, time);
    for (size_t i = 0; i < site->enclaves->len; i++)
        add_runs(&tally, site->enclaves->pdata[i], counter, now, time);
    return tally;
}

static struct tally promised_at(const struct site *site, const char *counter, int64_t now,
                                int64_t time)
{
    struct tally tally = tally_at(site, counter, now, time);

    for (size_t i = 0; i < site->uses->len; i++) {
        const struct use *use = &g_array_index(site->uses, struct use, i);

        if ((use->kind != USE_BOOKED && use->kind != USE_HELD) || time < use->from ||
            time >= use->until)
            continue;
        tally.cpus += use->share.taken.cpus;
        tally.jobs += use->leads;
        tally.counter +=
            counter ? request_counter(&(struct request){.counters = use->counters}, counter) : 0;
    }
    return tally;
}

static bool runs_own_job(const struct site *enclave, int64_t now, int64_t time)
{
    for (size_t i = 0; enclave && i < enclave->runs->len; i++) {
        const struct run *run = enclave->runs->pdata[i];

        if (run->job.reservation && (time <= now || timeline_end(run->until, now) > time))
            return true;
    }
    return false;
}

/* Each part keeps a place under the cap on jobs, so that its window can open. */
static int64_t places_kept(const struct site *site, int64_t now, int64_t time)
{
    int64_t places = 0;

    for (size_t i = 0; i < site->parts->len; i++) {
        const struct part *part = site->parts->pdata[i];

        places += !part_is_lost(part) && part->ordered.from <= time && time < part->ordered.until &&
                  !runs_own_job(enclave_of_part(site, part->token), now, time);
    }
    return places;
}

bool caps_apply(const struct site *site, const struct request *request)
{
    return site->status.offer.max_jobs || site->status.offer.max_cpus ||
           (request->counters && request->counters->len);
}

G_GNUC_PRINTF(2, 3) static bool refuse(char **why, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (why)
        *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return false;
}

bool caps_admit(const struct site *site, const struct request *request, int64_t now, int64_t time,
                char **why)
{
    const struct site *whole = site->whole ? site->whole : site;
    const struct offer *offer = &whole->status.offer;
    const struct tally taken = promised_at(whole, NULL, now, time);

    /* The gateway would put off the job that is to take the room back. */
    if (site->part && !request->reservation && (offer->max_jobs || offer->max_cpus))
        return refuse(why, _("site \"%s\" has caps, so it lends no reserved room"), site->name);
    if (offer->max_jobs &&
        taken.jobs + (site->part ? 0 : places_kept(site, now, time)) >= offer->max_jobs)
        return refuse(why, _("site \"%s\" has reached its cap of %ld grid jobs"), site->name,
                      (long)offer->max_jobs);
    if (offer->max_cpus && !site->part && taken.cpus + offer_cpus(offer, request) > offer->max_cpus)
        return refuse(why, _("site \"%s\" gives the grid %ld CPUs, and %ld are spoken for"),
                      site->name, (long)offer->max_cpus, (long)taken.cpus);
    for (size_t i = 0; request->counters && i < whole->stock->len; i++) {
        const char *name = g_array_index(offer->counters, struct site_counter, i).name;
        const int64_t need = request_counter(request, name);
        const int64_t left = need ? g_array_index(whole->stock, int64_t, i) -
                                        promised_at(whole, name, now, time).counter
                                  : 0;

        if (left < need)
            return refuse(why, _("it needs %ld of \"%s\"; site \"%s\" has %ld left"), (long)need,
                          name, site->name, (long)MAX(left, 0));
    }
    return true;
}

static int64_t cpus_taken(const struct site *site, const struct outlook *outlook, int64_t time)
{
    struct tally tally = {0};

    add_runs(&tally, site, NULL, outlook->now, time - outlook->margin_ms);
    for (size_t i = 0; i < site->parts->len; i++) {
        const struct part *part = site->parts->pdata[i];

        if (!part_is_lost(part) && g_strcmp0(part->token, outlook->ignored) != 0 &&
            part->ordered.from <= time && time < part->ordered.until)
            tally.cpus += allotment_size(&part->ordered).cpus;
    }
    return tally.cpus;
}

int64_t caps_cpus_left(const struct site *site, const struct outlook *outlook)
{
    if (!site->status.offer.max_cpus)
        return INT64_MAX;
    int64_t most = cpus_taken(site, outlook, outlook->start);

    for (size_t i = 0; i < site->parts->len; i++) {
        const int64_t from = ((struct part *)site->parts->pdata[i])->ordered.from;

        if (outlook->start < from && from < outlook->until)
            most = MAX(most, cpus_taken(site, outlook, from));
    }
    return MAX(site->status.offer.max_cpus - most, 0);
}

int64_t caps_counter_left(const struct site *site, size_t counter)
{
    const char *name =
        g_array_index(site->status.offer.counters, struct site_counter, counter).name;
    const int64_t left =
        g_array_index(site->stock, int64_t, counter) - tally_at(site, name, 0, 0).counter;

    return MAX(left, 0);
}

/* The rate is a bucket that holds one second's requests, kept as the time at which it is full
 * again. A refused request takes nothing from it, so a client that pauses gets through. */
#include "metasched/api/throttle.h"

#include "common/autoptr.h"
#include "metasched/api/lobby.h"

#define KNOWLEDGE_LASTS G_TIME_SPAN_SECOND
#define FORGET_INTERVAL G_TIME_SPAN_HOUR

/* Bodies and replies are held in memory until they have travelled. */
enum { IN_FLIGHT_MAX_MIB = 512 };

/* A stranger's bucket holds this many seconds' requests, since the portal has many files. Its
 * network may have as many connections as that is requests. */
enum { STRANGERS_BURST_S = 10 };

struct holder {
    struct member member;
    struct user_limits limits;
    int64_t connections;
    int64_t bytes;
    double full_at;
};

struct sighting {
    struct holder *holder;
    int64_t at;
};

struct throttle {
    GMutex lock;           /* guards the rest */
    GHashTable *holders;   /* by id. They stay, since seats point to them */
    GHashTable *sightings; /* by fingerprint */
    int64_t forget_at;
    GHashTable *strangers; /* by network, when its bucket is full again */
    int64_t strangers_rate;
    int64_t ask_rate_at;
    double sweep_at;
    struct lobby *lobby;
};

struct throttle *throttle_new(unsigned connections)
{
    struct throttle *throttle = g_new0(struct throttle, 1);

    g_mutex_init(&throttle->lock);
    throttle->holders = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    throttle->sightings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    throttle->strangers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    throttle->strangers_rate = tunables_initial().anonymous_requests_per_s;
    throttle->lobby = lobby_new(connections / 2);
    return throttle;
}

void throttle_free(struct throttle *throttle)
{
    lobby_free(throttle->lobby);
    g_hash_table_unref(throttle->strangers);
    g_hash_table_unref(throttle->sightings);
    g_hash_table_unref(throttle->holders);
    g_mutex_clear(&throttle->lock);
    g_free(throttle);
}

void throttle_begin_connection(struct throttle *throttle, struct seat *seat, int socket,
                               const char *network)
{
    HOLD_LOCK(&throttle->lock);

    seat->visitor =
        lobby_enter(throttle->lobby, socket, network, throttle->strangers_rate * STRANGERS_BURST_S);
}

static bool check_connections(const struct holder *holder, GError **error)
{
    if (holder->connections < holder->limits.connections)
        return true;
    error_set(error, ERR_RATE_LIMITED, _("%s may have at most %ld connections at once"),
              holder->member.name, (long)holder->limits.connections);
    error_hint(error,
               _("One \"grid wait\" can wait for many jobs. An operator can raise "
                 "user.max_connections, or run \"grid admin user set %s --max-connections N\"."),
               holder->member.name);
    return false;
}

static bool check_bytes(const struct holder *holder, int64_t more, GError **error)
{
    if (holder->bytes + more <= (int64_t)IN_FLIGHT_MAX_MIB << 20)
        return true;
    error_set(error, ERR_RATE_LIMITED, _("%s may have at most %d MiB on the way at once"),
              holder->member.name, IN_FLIGHT_MAX_MIB);
    error_hint(error, _("Send and fetch fewer things at a time."));
    return false;
}

static double seconds_now(void)
{
    return (double)g_get_monotonic_time() / G_TIME_SPAN_SECOND;
}

static bool draw(double *full_at, int64_t requests_per_s, int depth_s)
{
    const double now = seconds_now();
    const double debt = MAX(*full_at - now, 0) + 1 / (double)requests_per_s;

    if (debt <= depth_s)
        *full_at = now + debt;
    return debt <= depth_s;
}

static bool take_turn(struct holder *holder, GError **error)
{
    if (draw(&holder->full_at, holder->limits.requests_per_s, 1))
        return true;
    error_set(error, ERR_RATE_LIMITED, _("%s may make at most %ld requests a second"),
              holder->member.name, (long)holder->limits.requests_per_s);
    error_hint(error,
               _("Pause, or send many jobs at once with --batch or --array. An operator can raise "
                 "user.max_request_rate, or run \"grid admin user set %s --max-request-rate N\"."),
               holder->member.name);
    return false;
}

static void vacate(struct seat *seat)
{
    if (seat->holder)
        seat->holder->connections--;
    seat->holder = NULL;
}

/* One connection may carry the tokens of several users, and counts for the latest. */
static bool judge(struct throttle *throttle, struct holder *holder, struct seat *seat,
                  GError **error)
{
    if (seat->holder != holder)
        vacate(seat);
    if (holder->member.kind == MEMBER_USER &&
        !((seat->holder || check_connections(holder, error)) &&
          check_bytes(holder, seat->bytes, error) && take_turn(holder, error)))
        return false;
    lobby_leave(throttle->lobby, g_steal_pointer(&seat->visitor));
    holder->connections += !seat->holder;
    holder->bytes += seat->bytes;
    seat->holder = holder;
    seat->admitted = true;
    return true;
}

bool throttle_begin(struct throttle *throttle, struct seat *seat, const char *fingerprint,
                    int64_t bytes, GError **error)
{
    HOLD_LOCK(&throttle->lock);
    const struct sighting *sighting = g_hash_table_lookup(throttle->sightings, fingerprint);

    seat->bytes = bytes;
    if (!sighting)
        return true;
    seat->member = sighting->holder->member.id;
    seat->is_site = sighting->holder->member.kind == MEMBER_SITE;
    return sighting->at + KNOWLEDGE_LASTS < g_get_monotonic_time() ||
           judge(throttle, sighting->holder, seat, error);
}

static gboolean is_stale(G_GNUC_UNUSED void *fingerprint, void *sighting, void *now)
{
    return ((struct sighting *)sighting)->at + FORGET_INTERVAL < *(int64_t *)now;
}

bool throttle_admit(struct throttle *throttle, struct seat *seat, const char *fingerprint,
                    const struct member *member, const struct user_limits *limits, GError **error)
{
    HOLD_LOCK(&throttle->lock);
    struct holder *holder = g_hash_table_lookup(throttle->holders, &member->id);
    int64_t now = g_get_monotonic_time();

    if (!holder) {
        holder = g_memdup2(&(struct holder){*member}, sizeof *holder);
        g_hash_table_insert(throttle->holders, &holder->member.id, holder);
    }
    holder->limits = *limits;
    if (now >= throttle->forget_at) {
        g_hash_table_foreach_remove(throttle->sightings, is_stale, &now);
        throttle->forget_at = now + FORGET_INTERVAL;
    }
    g_hash_table_insert(throttle->sightings, g_strdup(fingerprint),
                        g_memdup2(&(struct sighting){holder, now}, sizeof(struct sighting)));
    seat->member = member->id;
    seat->is_site = member->kind == MEMBER_SITE;
    return judge(throttle, holder, seat, error);
}

void throttle_forget(struct throttle *throttle, const char *fingerprint)
{
    HOLD_LOCK(&throttle->lock);

    g_hash_table_remove(throttle->sightings, fingerprint);
}

static gboolean is_full(G_GNUC_UNUSED void *network, void *full_at, void *now)
{
    return *(double *)full_at <= *(double *)now;
}

bool throttle_stranger(struct throttle *throttle, const char *network, GError **error)
{
    HOLD_LOCK(&throttle->lock);
    double now = seconds_now();

    if (now >= throttle->sweep_at) {
        g_hash_table_foreach_remove(throttle->strangers, is_full, &now);
        throttle->sweep_at = now + STRANGERS_BURST_S;
    }
    double *full_at = g_hash_table_lookup(throttle->strangers, network);

    if (!full_at)
        g_hash_table_insert(throttle->strangers, g_strdup(network), full_at = g_new0(double, 1));
    if (draw(full_at, throttle->strangers_rate, STRANGERS_BURST_S))
        return true;
    error_set(error, ERR_RATE_LIMITED,
              _("your address has made too many requests without signing in"));
    error_hint(error, _("Pause. An operator can raise anonymous.max_request_rate."));
    return false;
}

bool throttle_asks_rate(struct throttle *throttle)
{
    HOLD_LOCK(&throttle->lock);
    const int64_t now = g_get_monotonic_time();

    if (now < throttle->ask_rate_at)
        return false;
    throttle->ask_rate_at = now + KNOWLEDGE_LASTS;
    return true;
}

void throttle_set_rate(struct throttle *throttle, int64_t requests_per_s)
{
    HOLD_LOCK(&throttle->lock);

    throttle->strangers_rate = requests_per_s;
}

void throttle_add_reply(struct throttle *throttle, struct seat *seat, int64_t bytes)
{
    HOLD_LOCK(&throttle->lock);

    seat->bytes += bytes;
    if (seat->admitted)
        seat->holder->bytes += bytes;
}

void throttle_end_request(struct throttle *throttle, struct seat *seat)
{
    HOLD_LOCK(&throttle->lock);

    if (seat->admitted)
        seat->holder->bytes -= seat->bytes;
    seat->member = 0;
    seat->is_site = false;
    seat->admitted = false;
    seat->bytes = 0;
}

void throttle_end_connection(struct throttle *throttle, struct seat *seat)
{
    HOLD_LOCK(&throttle->lock);

    lobby_leave(throttle->lobby, seat->visitor);
    vacate(seat);
}

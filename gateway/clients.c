/* A client that was interrupted, or that has an old certificate, is not used again. */
#include "gateway/clients.h"

#include "common/protocol.h"
#include "security/membership.h"

enum { IDLE_KEPT = 6 };

struct loan {
    const void *owner;
    const char *url; /* interned: the one that it was to try first */
    bool spent;
};

struct clients {
    const struct settings *settings;
    GMutex lock; /* guards the rest */
    GQueue idle;
    GHashTable *loans; /* by client */
    bool closed;
    const char *preferred; /* interned: the URL that a client last moved to; or NULL */
    char stamp[STAMP_LENGTH + 1];
    bool news; /* the stamp has changed since clients_renew() */
};

static void drop_idle(struct clients *clients)
{
    while (clients->idle.length > 0)
        http_free(g_queue_pop_head(&clients->idle));
}

struct clients *clients_new(const struct settings *settings, GError **error)
{
    struct http *first = membership_connect(settings, error);

    if (!first)
        return NULL;
    struct clients *clients = g_new0(struct clients, 1);
    clients->settings = settings;
    clients->loans = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_mutex_init(&clients->lock);
    g_queue_push_head(&clients->idle, first);
    return clients;
}

void clients_free(struct clients *clients)
{
    drop_idle(clients);
    g_hash_table_unref(clients->loans);
    g_mutex_clear(&clients->lock);
    g_free(clients);
}

struct http *clients_borrow(struct clients *clients, const void *owner, GError **error)
{
    HOLD_LOCK(&clients->lock);

    if (clients->closed) {
        error_set(error, ERR_UNREACHABLE, _("the gateway is stopping"));
        return NULL;
    }
    struct http *http = clients->idle.length > 0 ? g_queue_pop_head(&clients->idle)
                                                 : membership_connect(clients->settings, error);
    if (!http)
        return NULL;
    http_prefer(http, clients->preferred);
    const struct loan loan = {owner, g_intern_string(http_url(http))};

    g_hash_table_insert(clients->loans, http, g_memdup2(&loan, sizeof loan));
    return http;
}

void clients_return(struct clients *clients, struct http *http)
{
    HOLD_LOCK(&clients->lock);
    const struct loan *loan = g_hash_table_lookup(clients->loans, http);
    const bool spent = loan->spent;

    if (!g_str_equal(loan->url, http_url(http)))
        clients->preferred = g_intern_string(http_url(http));
    if (http_stamp(http) && !g_str_equal(http_stamp(http), clients->stamp)) {
        g_strlcpy(clients->stamp, http_stamp(http), sizeof clients->stamp);
        clients->news = true;
    }
    g_hash_table_remove(clients->loans, http);

    /* One that the centre has answered may still have its connection, and so is worth more. */
    if (spent)
        http_free(http);
    else if (http_stamp(http))
        g_queue_push_head(&clients->idle, http);
    else
        g_queue_push_tail(&clients->idle, http);
    if (clients->idle.length > IDLE_KEPT)
        http_free(g_queue_pop_tail(&clients->idle));
}

json_t *clients_post(struct clients *clients, const void *owner, const char *path, json_t *body,
                     GError **error)
{
    g_autoptr(json_t) message = body;
    struct http *http = clients_borrow(clients, owner, error);

    if (!http)
        return NULL;
    json_object_set_new(message, "protocol", json_integer(PROTOCOL_VERSION));
    json_t *reply = http_json(http, "POST", path, message, REPEAT_SAFE, error);
    clients_return(clients, http);
    return reply;
}

enum recall { RECALL_AFTER_USE, RECALL_AT_ONCE };

/* An owner of NULL means all. The caller holds the lock. */
static void recall(struct clients *clients, const void *owner, enum recall when)
{
    GHashTableIter loans;
    void *http;
    void *value;

    g_hash_table_iter_init(&loans, clients->loans);
    while (g_hash_table_iter_next(&loans, &http, &value)) {
        struct loan *loan = value;
        if (owner && loan->owner != owner)
            continue;
        loan->spent = true;
        if (when == RECALL_AT_ONCE)
            http_interrupt(http);
    }
}

void clients_interrupt(struct clients *clients, const void *owner)
{
    HOLD_LOCK(&clients->lock);

    recall(clients, owner, RECALL_AT_ONCE);
}

void clients_close(struct clients *clients)
{
    HOLD_LOCK(&clients->lock);

    clients->closed = true;
    recall(clients, NULL, RECALL_AT_ONCE);
}

void clients_reload(struct clients *clients)
{
    HOLD_LOCK(&clients->lock);

    drop_idle(clients);
    recall(clients, NULL, RECALL_AFTER_USE);
}

bool clients_have_news(struct clients *clients)
{
    HOLD_LOCK(&clients->lock);

    return clients->news;
}

static char *take_stamp(struct clients *clients)
{
    HOLD_LOCK(&clients->lock);

    clients->news = false;
    return clients->stamp[0] ? g_strdup(clients->stamp) : NULL;
}

bool clients_renew(struct clients *clients, bool *renewed, GError **error)
{
    g_autofree char *stamp = take_stamp(clients);
    bool changed = false;
    const bool done = membership_follow(clients->settings, stamp, &changed, error) &&
                      membership_renew(clients->settings, renewed, error);

    if (changed || *renewed)
        clients_reload(clients);
    return done;
}

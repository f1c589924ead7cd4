/* A client gets the public certificate if it asks for a name in it. Where that name is in the
 * federation's URLs too, it must also offer a protocol by ALPN, as browsers and curl do and
 * Gridspan's own programs do not. */
#include "metasched/api/facade.h"

#include "common/log.h"
#include "common/text.h"

#include <gnutls/x509.h>
#include <sys/stat.h>

#define LOOK_INTERVAL G_TIME_SPAN_SECOND

enum { CHAIN_MAX = 64, FILE_MAX_BYTES = 1 << 20, HOST_MAX_BYTES = 256 };

/* Counted, since a handshake may still use one that has been replaced. */
struct face {
    gnutls_pcert_st chain[CHAIN_MAX];
    unsigned length;
    gnutls_privkey_t key;
    gnutls_x509_crt_t leaf;
};

struct facade {
    struct public_files files;
    struct face *own;
    char *seen; /* the files' state at the last look */
    int64_t look_at;
    _Atomic int64_t *expiry_s; /* the centre's */

    GMutex lock;
    struct face *public; /* or NULL */
};

struct front {
    struct facade *facade;
    struct face *public; /* if it was chosen */
};

static void face_clear(void *data)
{
    struct face *face = data;

    for (unsigned i = 0; i < face->length; i++)
        gnutls_pcert_deinit(&face->chain[i]);
    gnutls_privkey_deinit(face->key);
    gnutls_x509_crt_deinit(face->leaf);
}

static void face_release(struct face *face)
{
    if (face)
        g_atomic_rc_box_release_full(face, face_clear);
}

DEFINE_OWNED(face, face_release)

static gnutls_datum_t datum_of(const char *text)
{
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

static bool key_fits(const struct face *face)
{
    unsigned char of_key[64], of_leaf[sizeof of_key];
    size_t key_size = sizeof of_key, leaf_size = sizeof of_leaf;
    gnutls_pubkey_t half = NULL;
    const bool fits =
        gnutls_pubkey_init(&half) == 0 &&
        gnutls_pubkey_import_privkey(half, face->key, 0, 0) == 0 &&
        gnutls_pubkey_get_key_id(half, 0, of_key, &key_size) == 0 &&
        gnutls_pubkey_get_key_id(face->chain[0].pubkey, 0, of_leaf, &leaf_size) == 0 &&
        memcmp(of_key, of_leaf, key_size) == 0;

    gnutls_pubkey_deinit(half);
    return fits;
}

static struct face *face_new(const char *chain_pem, const char *key_pem, GError **error)
{
    owned(face) face = g_atomic_rc_box_new0(struct face);
    const gnutls_datum_t chain = datum_of(chain_pem), key = datum_of(key_pem);
    unsigned length = CHAIN_MAX;

    if (gnutls_pcert_list_import_x509_raw(face->chain, &length, &chain, GNUTLS_X509_FMT_PEM, 0) >=
        0)
        face->length = length;
    if (face->length == 0 || gnutls_pcert_export_x509(face->chain, &face->leaf) < 0)
        error_set(error, ERR_INVALID_SETTINGS, _("there is no certificate in PEM"));
    else if (gnutls_privkey_init(&face->key) < 0 ||
             gnutls_privkey_import_x509_raw(face->key, &key, GNUTLS_X509_FMT_PEM, NULL, 0) < 0)
        error_set(error, ERR_INVALID_SETTINGS, _("there is no key in PEM without a password"));
    else if (!key_fits(face))
        error_set(error, ERR_INVALID_SETTINGS, _("the key is not that of the first certificate"));
    else
        return g_steal_pointer(&face);
    return NULL;
}

static struct face *read_files(const struct facade *facade, GError **error)
{
    const struct public_files *files = &facade->files;
    g_autoptr(GString) chain = text_read_file(files->certificate, FILE_MAX_BYTES, error);
    g_autoptr(GString) key = chain ? text_read_file(files->key, FILE_MAX_BYTES, error) : NULL;
    struct face *face = key ? face_new(chain->str, key->str, error) : NULL;

    if (key && !face)
        g_prefix_error(error, _("cannot use %s with %s: "), files->certificate, files->key);
    if (face)
        *facade->expiry_s = gnutls_x509_crt_get_expiration_time(face->leaf);
    return face;
}

/* By the time of the last change, which a new owner or mode moves too. */
static char *describe_files(const struct public_files *files)
{
    GString *state = g_string_new(NULL);

    for (int i = 0; i < 2; i++) {
        struct stat file = {0};

        stat(i ? files->key : files->certificate, &file);
        g_string_append_printf(state, "%ju %jd %jd.%ld ", (uintmax_t)file.st_ino,
                               (intmax_t)file.st_size, (intmax_t)file.st_ctim.tv_sec,
                               file.st_ctim.tv_nsec);
    }
    return g_string_free(state, FALSE);
}

struct facade *facade_new(const struct centre *centre, struct public_files files, GError **error)
{
    g_autofree char *credentials = centre_credentials(centre, error);
    owned(facade) facade = g_new(struct facade, 1);

    *facade =
        (struct facade){files, credentials ? face_new(credentials, credentials, error) : NULL};
    facade->expiry_s = centre->public_expiry_s;
    g_mutex_init(&facade->lock);
    if (!facade->own)
        return NULL;
    if (files.certificate) {
        facade->seen = describe_files(&files);
        facade->public = read_files(facade, error);
    }
    return !files.certificate || facade->public ? g_steal_pointer(&facade) : NULL;
}

void facade_free(struct facade *facade)
{
    face_release(facade->own);
    face_release(facade->public);
    g_free(facade->seen);
    g_mutex_clear(&facade->lock);
    g_free(facade);
}

void facade_refresh(struct facade *facade)
{
    if (!facade->files.certificate || g_get_monotonic_time() < facade->look_at)
        return;
    g_autofree char *before = g_steal_pointer(&facade->seen);
    g_autoptr(GError) failure = NULL;

    facade->look_at = g_get_monotonic_time() + LOOK_INTERVAL;
    facade->seen = describe_files(&facade->files);
    if (g_strcmp0(before, facade->seen) == 0)
        return;
    struct face *renewed = read_files(facade, &failure);

    if (!renewed) {
        log_warning(NULL, NULL, "the portal keeps its earlier certificate: %s", failure->message);
        return;
    }
    log_info(NULL, NULL, "the portal has a new certificate");
    HOLD_LOCK(&facade->lock);
    face_release(facade->public);
    facade->public = renewed;
}

/* The callback has no context of its own, and libmicrohttpd keeps no database of sessions. */
struct front *front_new(struct facade *facade, gnutls_session_t session)
{
    struct front *front = g_memdup2(&(struct front){facade}, sizeof *front);

    gnutls_db_set_ptr(session, front);
    return front;
}

void front_free(struct front *front)
{
    face_release(front->public);
    g_free(front);
}

bool front_is_public(const struct front *front)
{
    return front->public != NULL;
}

static bool wants_public(const struct facade *facade, gnutls_session_t session)
{
    char host[HOST_MAX_BYTES];
    size_t size = sizeof host;
    unsigned type;
    gnutls_datum_t protocol;

    return facade->public && gnutls_server_name_get(session, host, &size, &type, 0) == 0 &&
           gnutls_x509_crt_check_hostname(facade->public->leaf, host) &&
           (gnutls_alpn_get_selected_protocol(session, &protocol) == 0 ||
            !gnutls_x509_crt_check_hostname(facade->own->leaf, host));
}

int front_present(gnutls_session_t session, G_GNUC_UNUSED const gnutls_datum_t *issuers,
                  G_GNUC_UNUSED int issuer_count,
                  G_GNUC_UNUSED const gnutls_pk_algorithm_t *algorithms,
                  G_GNUC_UNUSED int algorithm_count, gnutls_pcert_st **chain, unsigned *length,
                  gnutls_privkey_t *key)
{
    struct front *front = gnutls_db_get_ptr(session);
    struct facade *facade = front->facade;
    HOLD_LOCK(&facade->lock);

    if (!front->public && wants_public(facade, session))
        front->public = g_atomic_rc_box_acquire(facade->public);
    struct face *face = front->public ? front->public : facade->own;

    *chain = face->chain;
    *length = face->length;
    *key = face->key;
    return 0;
}

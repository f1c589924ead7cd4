/* Calling a webhook, signed as the Standard Webhooks specification has it. No redirect is followed,
 * each address is judged as its socket is opened, and of the answer only the status is kept. */
#include "metasched/notifications/webhook.h"

#include "common/text.h"
#include "common/units.h"
#include "common/url_guard.h"
#include "metasched/notifications/parcel.h"
#include "metasched/notifications/targets.h"

#include <openssl/hmac.h>

#define SECRET_PREFIX "whsec_"

enum { KEY_RANDOM_BYTES = 24, HTTP_GONE = 410 };

char *webhook_new_secret(void)
{
    g_autofree char *key = text_random_hex(KEY_RANDOM_BYTES);
    g_autofree char *encoded = g_base64_encode((const guchar *)key, strlen(key));

    return g_strconcat(SECRET_PREFIX, encoded, NULL);
}

static char *sign(const char *secret, const char *id, const char *timestamp, const char *body)
{
    gsize key_size;
    g_autofree guchar *key = g_base64_decode(secret + strlen(SECRET_PREFIX), &key_size);
    g_autofree char *text = g_strjoin(".", id, timestamp, body, NULL);
    unsigned char mac[EVP_MAX_MD_SIZE];
    unsigned size = 0;

    HMAC(EVP_sha256(), key, (int)key_size, (const guchar *)text, strlen(text), mac, &size);
    return g_base64_encode(mac, size);
}

static struct curl_slist *make_headers(const json_t *notification, const char *body)
{
    const char *id = json_get_text(notification, "id");
    g_autofree char *timestamp = g_strdup_printf("%" G_GINT64_FORMAT, time_now() / 1000);
    g_autofree char *signature = sign(json_get_text(notification, "secret"), id, timestamp, body);
    const char *const lines[][2] = {{"Content-Type: application/json"},
                                    {"Expect:"},
                                    {"webhook-id: ", id},
                                    {"webhook-timestamp: ", timestamp},
                                    {"webhook-signature: v1,", signature}};
    struct curl_slist *headers = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autofree char *line = g_strconcat(lines[i][0], lines[i][1], NULL);

        headers = curl_slist_append(headers, line);
    }
    return headers;
}

/* It ends the call, so a receiver cannot keep it open by its answer's length. */
static size_t decline_body(G_GNUC_UNUSED char *data, G_GNUC_UNUSED size_t one,
                           G_GNUC_UNUSED size_t size, G_GNUC_UNUSED void *context)
{
    return 0;
}

static void judge_status(struct parcel *parcel, long status)
{
    if (status / 100 == 2) {
        parcel->delivery = DELIVERY_SENT;
        g_clear_pointer(&parcel->cause, g_free);
    } else if (status / 100 == 3) {
        parcel_fail(parcel, DELIVERY_NEVER,
                    _("the receiver answered with status %ld, and no redirect is followed"),
                    status);
    } else {
        parcel_fail(parcel, status == HTTP_GONE ? DELIVERY_NEVER : DELIVERY_LATER,
                    _("the receiver answered with status %ld"), status);
    }
}

static void post(struct parcel *parcel, CURL *easy, const char *body)
{
    struct curl_slist *headers = make_headers(parcel->notification, body);
    struct url_rules rules = webhook_rules(&parcel->settings);
    struct guard guard;
    long status = 0;

    guard_install(&guard, easy, &rules);
    curl_easy_setopt(easy, CURLOPT_URL, json_get_text(parcel->notification, "to"));
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "gridspan/" GRIDSPAN_VERSION);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, decline_body);
    parcel_perform(parcel, easy, parcel->outlets->webhook_ca_file, &status);
    if (status >= 200)
        judge_status(parcel, status);
    else if (guard.barred_any && !guard.allowed_any)
        parcel_fail(parcel, DELIVERY_NEVER,
                    _("its host has no address that is public or in notify.webhook_networks"));
    url_rules_clear(&rules);
    curl_slist_free_all(headers);
}

void webhook_send(struct parcel *parcel, CURL *easy)
{
    const json_t *notification = parcel->notification;
    g_autoptr(json_t) json = json_pack("{s:s, s:s, s:O}", "id", json_get_text(notification, "id"),
                                       "user", json_get_text(notification, "user"), "events",
                                       json_object_get(notification, "events"));
    g_autofree char *body = json_dumps(json, JSON_COMPACT | JSON_SORT_KEYS);

    if (json_get_text(notification, "secret"))
        post(parcel, easy, body);
    else
        parcel_fail(parcel, DELIVERY_NEVER, _("its destination was removed"));
}

/* What a mail and a webhook have in common: the checks before them, and libcurl's limits. */
#include "metasched/notifications/parcel.h"

#include "metasched/notifications/targets.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)

void parcel_fail(struct parcel *parcel, enum delivery delivery, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(parcel->cause);
    parcel->cause = g_utf8_make_valid(cause, -1);
    parcel->delivery = delivery;
}

static int check_stopping(void *context, G_GNUC_UNUSED curl_off_t to_receive,
                          G_GNUC_UNUSED curl_off_t received, G_GNUC_UNUSED curl_off_t to_send,
                          G_GNUC_UNUSED curl_off_t sent)
{
    return *((const struct parcel *)context)->stopping;
}

CURLcode parcel_perform(struct parcel *parcel, CURL *easy, const char *ca_file, long *code)
{
    char words[CURL_ERROR_SIZE] = "";

    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, (long)PARCEL_TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_SERVER_RESPONSE_TIMEOUT, (long)PARCEL_TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, check_stopping);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, parcel);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, words);
    if (ca_file) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, ca_file);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    const CURLcode result = curl_easy_perform(easy);

    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, NULL);
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, code);
    if (result != CURLE_OK)
        parcel_fail(parcel,
                    result == CURLE_ABORTED_BY_CALLBACK ? DELIVERY_INTERRUPTED : DELIVERY_LATER,
                    parcel->channel == CHANNEL_MAIL ? _("could not hand it to the mail server: %s")
                                                    : _("could not call the webhook: %s"),
                    *words ? words : curl_easy_strerror(result));
    return result;
}

void parcel_send(struct parcel *parcel)
{
    g_autoptr(CURL) easy = curl_easy_init();
    g_autoptr(GError) refusal = NULL;

    parcel->delivery = DELIVERY_SENT;
    if (json_get_bool(parcel->notification, "barred"))
        parcel_fail(parcel, DELIVERY_NEVER, _("its user's access has been revoked"));
    else if (!target_check_allowed(&parcel->settings, parcel->channel,
                                   json_get_text(parcel->notification, "to"), &refusal))
        parcel_fail(parcel, DELIVERY_NEVER, "%s", refusal->message);
    else
        (parcel->channel == CHANNEL_MAIL ? mail_send : webhook_send)(parcel, easy);
}

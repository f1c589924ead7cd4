/* A notification as a mail, handed to the operator's server. Users' text reaches only the subject
 * and the body, and neither can end a line of the message or of the protocol. */
#include "metasched/notifications/parcel.h"
#include "metasched/notifications/wording.h"

#include <stdio.h>

/* Of text, such that its line stays within 76 characters once it is encoded. */
enum { WORD_BYTES = 39, BODY_LINE_BYTES = 57 };

static void append_base64(GString *message, const char *data, size_t size)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)data, size);

    g_string_append(message, encoded);
}

/* RFC 2047, also for plain text that a reader would otherwise decode. */
static void append_subject(GString *message, const char *subject)
{
    g_string_append(message, "Subject:");
    if (g_str_is_ascii(subject) && !strstr(subject, "=?")) {
        g_string_append_printf(message, " %s\r\n", subject);
        return;
    }
    for (const char *end; *subject; subject = end) {
        g_utf8_validate_len(subject, strnlen(subject, WORD_BYTES), &end);
        g_string_append(message, " =?UTF-8?B?");
        append_base64(message, subject, (size_t)(end - subject));
        g_string_append(message, "?=\r\n");
    }
}

/* Whatever the locale. */
static void append_date(GString *message, const char *rfc3339)
{
    static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(rfc3339, NULL);

    g_string_append_printf(message, "Date: %d %.3s %d %.8s +0000\r\n",
                           g_date_time_get_day_of_month(time),
                           &months[(size_t)3 * (g_date_time_get_month(time) - 1)],
                           g_date_time_get_year(time), strchr(rfc3339, 'T') + 1);
}

static GString *compose(const struct parcel *parcel)
{
    const json_t *notification = parcel->notification;
    const char *from = parcel->outlets->mail_from;
    g_autofree char *summary = wording_summary(notification);
    g_autofree char *subject = g_strconcat("[Gridspan] ", summary, NULL);
    g_autoptr(GString) body = wording_body(notification, parcel->portal);
    GString *message = g_string_new(NULL);

    append_date(message, json_get_text(notification, "created_at"));
    append_subject(message, subject);
    g_string_append_printf(message,
                           "From: Gridspan <%s>\r\nTo: %s\r\nMessage-ID: <%s%s>\r\n"
                           "Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\n"
                           "Content-Type: text/plain; charset=UTF-8\r\n"
                           "Content-Transfer-Encoding: base64\r\n\r\n",
                           from, json_get_text(notification, "to"),
                           json_get_text(notification, "id"), strchr(from, '@'));
    g_string_replace(body, "\n", "\r\n", 0);
    for (size_t done = 0; done < body->len; done += BODY_LINE_BYTES) {
        append_base64(message, body->str + done, MIN(body->len - done, BODY_LINE_BYTES));
        g_string_append(message, "\r\n");
    }
    return message;
}

/* RFC 4954's codes from 530 on ask for a login or for TLS, which an operator can still mend. */
static bool is_final_refusal(CURLcode result, long code)
{
    return result != CURLE_LOGIN_DENIED && result != CURLE_USE_SSL_FAILED && code / 100 == 5 &&
           code / 10 != 53;
}

void mail_send(struct parcel *parcel, CURL *easy)
{
    const struct outlets *outlets = parcel->outlets;

    if (!outlets->mail_server) {
        parcel_fail(parcel, DELIVERY_LATER, _("the centre's settings name no mail server"));
        return;
    }
    g_autoptr(GString) message = compose(parcel);
    /* The path is the name that this machine greets with. */
    g_autofree char *url = g_strconcat(outlets->mail_server, "/", g_get_host_name(), NULL);
    struct curl_slist *to = curl_slist_append(NULL, json_get_text(parcel->notification, "to"));
    FILE *stream = fmemopen(message->str, message->len, "r");
    long code = 0;

    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_USE_SSL,
                     (long)(outlets->mail_in_clear ? CURLUSESSL_NONE : CURLUSESSL_ALL));
    curl_easy_setopt(easy, CURLOPT_USERNAME, outlets->mail_user);
    curl_easy_setopt(easy, CURLOPT_PASSWORD, outlets->mail_password);
    curl_easy_setopt(easy, CURLOPT_MAIL_FROM, outlets->mail_from);
    curl_easy_setopt(easy, CURLOPT_MAIL_RCPT, to);
    curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(easy, CURLOPT_READDATA, stream);
    const CURLcode result = parcel_perform(parcel, easy, outlets->mail_ca_file, &code);

    if (result != CURLE_OK && is_final_refusal(result, code))
        parcel_fail(parcel, DELIVERY_NEVER, _("the mail server refused it with code %ld"), code);
    (void)fclose(stream);
    curl_slist_free_all(to);
}

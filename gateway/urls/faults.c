/* Sorting faults. Of a server's text only S3's code is quoted, since it may repeat the request. */
#include "gateway/urls/faults.h"

bool fault_from_curl(CURLcode code, const char *words, GError **error)
{
    const char *cause = *words ? words : curl_easy_strerror(code);

    switch (code) {
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_NOT_BUILT_IN:
    case CURLE_SSL_CACERT_BADFILE:
        return fail(error, FAULT_BARRED, "%s", cause);
    case CURLE_PEER_FAILED_VERIFICATION:
        return fail(error, FAULT_LASTING,
                    _("the server's certificate or host key is not the one expected (%s)"), cause);
    case CURLE_LOGIN_DENIED:
        return fail(error, FAULT_LASTING, _("the server refused the login (%s)"), cause);
    case CURLE_URL_MALFORMAT:
    case CURLE_REMOTE_ACCESS_DENIED:
    case CURLE_REMOTE_FILE_NOT_FOUND:
    case CURLE_REMOTE_FILE_EXISTS:
    case CURLE_REMOTE_DISK_FULL:
    case CURLE_QUOTE_ERROR:
    case CURLE_USE_SSL_FAILED:
        return fail(error, FAULT_LASTING, "%s", cause);
    default:
        return fail(error, FAULT_PASSING, "%s", cause);
    }
}

static const char *meaning(long status)
{
    switch (status) {
    case 401:
        return _("it needs valid credentials");
    case 403:
        return _("access is denied");
    case 404:
    case 410:
        return _("there is no such file or folder");
    case 405:
    case 501:
        return _("it does not allow that");
    case 413:
    case 507:
        return _("it has no room for the file");
    default:
        return status / 100 == 3 ? _("a redirect that cannot be followed") : _("an error");
    }
}

bool fault_from_answer(const struct answer *answer, GError **error)
{
    const long status = answer->status;
    g_auto(GStrv) parts =
        g_regex_split_simple("<Code>([A-Za-z0-9]{1,40})</Code>", answer->body->str, G_REGEX_RAW, 0);
    const char *code = parts[0] ? parts[1] : NULL;

    /* S3 may tell of its own failure in the body of a 200. */
    const bool passes = status == 200 || status == 408 || status == 425 || status == 429 ||
                        (status >= 500 && status != 501 && status != 507) ||
                        g_strcmp0(code, "RequestTimeout") == 0;

    return fail(error, passes ? FAULT_PASSING : FAULT_LASTING, _("the server answered %ld: %s"),
                status, code ? code : meaning(status));
}

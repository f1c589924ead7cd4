/* The files are found and read anew for each connection, so a fresh proxy is used at once. Anyone
 * can make a file in /tmp, so a key must be the user's own, as grid tools also demand. */
#include "security/grid_certificate.h"

#include "common/language.h"
#include "common/text.h"
#include "common/tree.h"
#include "common/units.h"
#include "security/pem.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_MAX_BYTES = 1 << 20 };

static char *from_environment(const char *variable)
{
    const char *value = g_getenv(variable);

    return value && *value ? g_strdup(value) : NULL;
}

static char *globus_file(const char *variable, const char *name)
{
    char *path = from_environment(variable);

    return path ? path : g_build_filename(g_get_home_dir(), ".globus", name, NULL);
}

static bool find_files(char **path, char **key_path, GError **error)
{
    g_autofree char *proxy = g_strdup_printf("/tmp/x509up_u%u", (unsigned)getuid());

    *path = from_environment("X509_USER_PROXY");
    if (!*path && g_file_test(proxy, G_FILE_TEST_EXISTS))
        *path = g_steal_pointer(&proxy);
    if (*path)
        return true;
    *path = globus_file("X509_USER_CERT", "usercert.pem");
    *key_path = globus_file("X509_USER_KEY", "userkey.pem");
    if (g_file_test(*path, G_FILE_TEST_EXISTS))
        return true;
    error_set(error, ERR_UNAUTHENTICATED, _("found no proxy and no certificate"));
    error_detail(error, _("X509_USER_PROXY is unset, and there is neither %s nor %s."), proxy,
                 *path);
    error_hint(error, _("Make a proxy with grid-proxy-init or voms-proxy-init."));
    return false;
}

static bool check_private(const char *path, GError **error)
{
    struct stat info;

    if (stat(path, &info) != 0)
        return fail_errno(error, _("cannot read %s"), path);
    if (info.st_uid == getuid() && !(info.st_mode & (S_IRWXG | S_IRWXO)))
        return true;
    error_set(error, ERR_FILE, _("the key in %s is not yours alone"), path);
    error_hint(error, _("You must own the file, and its mode must be 600 or 400."));
    return false;
}

static EVP_PKEY *decrypt_key(const char *path, const char *pem, GError **error)
{
    static char passphrase[PEM_BUFSIZE];
    auto_fd terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    g_autofree char *prompt = g_strdup_printf(translated(_("Passphrase of %s: ")), path);
    g_autoptr(BIO) stream = BIO_new_mem_buf(pem, -1);

    if (!passphrase[0] &&
        (terminal < 0 || EVP_read_pw_string(passphrase, sizeof passphrase, prompt, false) != 0)) {
        error_set(error, ERR_UNAUTHENTICATED,
                  _("the key in %s is encrypted, and no terminal gave its passphrase"), path);
        error_hint(error, _("Make a proxy with grid-proxy-init or voms-proxy-init."));
        return NULL;
    }
    EVP_PKEY *key = PEM_read_bio_PrivateKey(stream, NULL, NULL, passphrase);

    if (!key) {
        OPENSSL_cleanse(passphrase, sizeof passphrase);
        error_set(error, ERR_UNAUTHENTICATED, _("the passphrase does not open the key in %s"),
                  path);
    }
    return key;
}

static EVP_PKEY *read_key(const char *path, GError **error)
{
    g_autoptr(GString) text = text_read_file(path, FILE_MAX_BYTES, error);

    if (text && !strstr(text->str, "PRIVATE KEY-----")) {
        error_set(error, ERR_INVALID_INPUT, _("%s holds no key"), path);
        error_hint(error, _("Name the key's file with --key."));
        return NULL;
    }
    if (!text || !check_private(path, error))
        return NULL;
    EVP_PKEY *key = key_from_pem(text->str);

    if (key || strstr(text->str, "ENCRYPTED"))
        return key ? key : decrypt_key(path, text->str, error);
    error_set(error, ERR_INVALID_INPUT, _("the key in %s is damaged"), path);
    return NULL;
}

static bool check_in_date(const X509 *certificate, const char *path, GError **error)
{
    const int64_t expires_at = certificate_time(X509_get0_notAfter(certificate));
    g_autofree char *when = format_local_time(expires_at);

    if (expires_at > time_now())
        return true;
    error_set(error, ERR_UNAUTHENTICATED, _("the certificate in %s expired at %s"), path, when);
    error_hint(error, _("If it is a proxy, make another with grid-proxy-init or voms-proxy-init."));
    return false;
}

static char *load(const char *path, const char *key_path, GError **error)
{
    if (g_str_has_suffix(path, ".p12") || g_str_has_suffix(path, ".pfx")) {
        error_set(error, ERR_UNSUPPORTED, _("%s is a PKCS #12 file, and not PEM"), path);
        error_hint(error, _("Make a proxy from it, or convert it with `openssl pkcs12`."));
        return NULL;
    }
    g_autoptr(GString) text = text_read_file(path, FILE_MAX_BYTES, error);
    g_autoptr(X509) certificate = text ? certificate_from_pem(text->str) : NULL;

    if (text && !certificate)
        error_set(error, ERR_INVALID_INPUT, _("%s holds no certificate"), path);
    g_autoptr(EVP_PKEY) key = certificate && check_in_date(certificate, path, error)
                                  ? read_key(key_path ? key_path : path, error)
                                  : NULL;
    const bool paired = key && X509_check_private_key(certificate, key) == 1;

    ERR_clear_error();
    if (key && !paired)
        error_set(error, ERR_INVALID_INPUT, _("the key in %s is not that of the certificate in %s"),
                  key_path ? key_path : path, path);
    if (!paired)
        return NULL;
    g_autofree char *open_key = key_to_pem(key);

    return g_strconcat(open_key, text->str, NULL);
}

char *grid_certificate_load(const char *path, const char *key_path, GError **error)
{
    g_autofree char *found = NULL;
    g_autofree char *found_key = NULL;

    if (!g_str_equal(path, GRID_CERTIFICATE_AUTO))
        return load(path, key_path, error);
    return find_files(&found, &found_key, error) ? load(found, found_key, error) : NULL;
}

int64_t grid_certificate_written_at(const char *path)
{
    g_autofree char *found = NULL;
    g_autofree char *found_key = NULL;
    struct stat info;

    if (g_str_equal(path, GRID_CERTIFICATE_AUTO))
        find_files(&found, &found_key, NULL);
    if (stat(found ? found : path, &info) != 0)
        return 0;
    return info.st_mtim.tv_sec * INT64_C(1000000000) + info.st_mtim.tv_nsec;
}

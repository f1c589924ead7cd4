/* Such a folder has each file under several names, so what repeats is sent once. Only certificates
 * and lists are taken from a file, and never a key that lies with them. */
#include "cli/admin/ca_files.h"

#include "common/command.h"
#include "common/text.h"
#include "security/pem.h"
#include "security/subject.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <sys/stat.h>

enum { FILE_MAX_BYTES = 32 << 20, POLICY_MAX_BYTES = 1 << 20 };

#define FOLDER_NAMES "\\.(r?[0-9]+|pem|crt|cer|der|crl|signing_policy)$"

struct reading {
    struct ca_files *files;
    GHashTable *seen;    /* by their PEM: certificates' subjects, and NULL for lists */
    GPtrArray *policies; /* their paths, to be read after the certificates */
    enum ca_need need;
};

void ca_files_free(struct ca_files *files)
{
    json_decref(files->certificates);
    json_decref(files->crls);
    g_ptr_array_unref(files->crl_sources);
    g_free(files);
}

/* Either may be NULL. Returns how many there are. */
static int take(struct reading *reading, const char *path, const X509 *certificate,
                const X509_CRL *crl)
{
    g_autofree char *pem = certificate ? certificate_to_pem(certificate) : NULL;
    g_autofree char *list = crl ? crl_to_pem(crl) : NULL;

    if (pem && g_hash_table_insert(reading->seen, g_strdup(pem),
                                   subject_format(X509_get_subject_name(certificate))))
        json_array_append_new(reading->files->certificates, json_pack("{s:s}", "pem", pem));
    if (list && g_hash_table_insert(reading->seen, g_strdup(list), NULL)) {
        json_array_append_new(reading->files->crls, json_string(list));
        g_ptr_array_add(reading->files->crl_sources, g_strdup(path));
    }
    return (pem != NULL) + (list != NULL);
}

static int take_pem(struct reading *reading, const char *path, const char *data, size_t size)
{
    g_autoptr(GString) text = g_string_new_len(data, (gssize)size);

    text_normalise(text);
    g_autoptr(BIO) stream = BIO_new_mem_buf(text->str, (int)text->len);
    STACK_OF(X509_INFO) *items = PEM_X509_INFO_read_bio(stream, NULL, NULL, "");
    int count = 0;

    for (int i = 0; i < sk_X509_INFO_num(items); i++)
        count += take(reading, path, sk_X509_INFO_value(items, i)->x509,
                      sk_X509_INFO_value(items, i)->crl);
    sk_X509_INFO_pop_free(items, X509_INFO_free);
    return count;
}

static bool read_items(struct reading *reading, const char *path, GError **error)
{
    g_autofree char *data = NULL;
    struct stat info;
    gsize size;

    if (stat(path, &info) != 0)
        return fail_errno(error, _("cannot read %s"), path);
    if (!S_ISREG(info.st_mode) || info.st_size > FILE_MAX_BYTES)
        return fail(error, ERR_TOO_LARGE, _("%s is not a regular file of at most 32 MiB"), path);
    if (!g_file_get_contents(path, &data, &size, error))
        return false;
    const unsigned char *as_certificate = (unsigned char *)data, *as_list = as_certificate;
    g_autoptr(X509) certificate = d2i_X509(NULL, &as_certificate, (long)size);
    g_autoptr(X509_CRL) crl = d2i_X509_CRL(NULL, &as_list, (long)size);
    const bool found = take(reading, path, certificate, crl) || take_pem(reading, path, data, size);

    ERR_clear_error();
    return found ||
           fail(error, ERR_INVALID_INPUT,
                _("%s holds no certificate or revocation list in PEM or DER, or a damaged one"),
                path);
}

/* The patterns stand in double quotes, or there is one without. */
static void add_patterns(json_t *patterns, const char *text)
{
    g_auto(GStrv) pieces = g_strsplit(text, "\"", -1);

    for (size_t i = 0; pieces[i]; i++)
        if (i % 2 == 1 || !pieces[1])
            json_array_append_new(patterns, json_from_text(pieces[i]));
}

/* Lines are KEYWORD KIND 'VALUE'. One that is not understood could be a restriction. */
static bool read_policy_line(json_t *policies, const char *line, json_t **patterns)
{
    g_auto(GStrv) words = NULL;

    if (!*line || *line == '#')
        return true;
    if (!g_shell_parse_argv(line, NULL, &words, NULL) || g_strv_length(words) != 3)
        return false;
    if (g_ascii_strcasecmp(words[0], "cond_subjects") == 0 && *patterns) {
        add_patterns(*patterns, words[2]);
        return true;
    }
    if (g_ascii_strcasecmp(words[0], "access_id_CA") != 0)
        return g_ascii_strcasecmp(words[0], "pos_rights") == 0;
    g_autofree char *subject = subject_normalise(words[2], NULL);

    if (subject)
        json_object_set_new(policies, subject, *patterns = json_array());
    return subject != NULL;
}

/* Returns whether any certificate has one of these policies. */
static bool apply_policies(const struct reading *reading, const json_t *policies)
{
    bool applied = false;
    json_t *item;
    size_t index;

    json_array_foreach (reading->files->certificates, index, item) {
        const char *subject = g_hash_table_lookup(reading->seen, json_get_text(item, "pem"));

        applied |= json_object_set(item, "subjects", json_object_get(policies, subject)) == 0;
    }
    return applied;
}

/* One that confines nothing is refused, or a slip would let its authority certify anyone. */
static bool read_policy(const struct reading *reading, const char *path, GError **error)
{
    g_autoptr(GString) text = text_read_file(path, POLICY_MAX_BYTES, error);
    g_auto(GStrv) lines = text ? g_strsplit_set(text->str, "\r\n", -1) : NULL;
    g_autoptr(json_t) policies = json_object();
    json_t *patterns = NULL;

    for (int i = 0; lines && lines[i]; i++)
        if (!read_policy_line(policies, g_strstrip(lines[i]), &patterns))
            return fail(error, ERR_INVALID_INPUT,
                        _("%s:%d: this is not a line of a signing policy"), path, i + 1);
    return lines && (apply_policies(reading, policies) ||
                     fail(error, ERR_INVALID_INPUT,
                          _("the signing policy %s names none of the certificates"), path));
}

static bool read_file(struct reading *reading, const char *path, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);

    if (!g_str_has_suffix(lower, ".signing_policy"))
        return read_items(reading, path, error);
    if (reading->need == CA_EVERYTHING)
        g_ptr_array_add(reading->policies, g_strdup(path));
    return true;
}

static bool read_folder(struct reading *reading, const char *folder, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);

    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);

        if (!g_regex_match_simple(FOLDER_NAMES, name, G_REGEX_CASELESS | G_REGEX_RAW, 0) ||
            read_file(reading, path, error))
            continue;
        if (reading->need == CA_EVERYTHING)
            return false;
        print_note("%s", (*error)->message);
        g_clear_error(error);
        reading->files->unread++;
    }
    return listing != NULL;
}

struct ca_files *ca_files_read(char *const *paths, enum ca_need need, GError **error)
{
    owned(ca_files) files = g_new(struct ca_files, 1);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) policies = g_ptr_array_new_with_free_func(g_free);
    struct reading reading = {files, seen, policies, need};

    *files = (struct ca_files){json_array(), json_array(), g_ptr_array_new_with_free_func(g_free)};
    for (; *paths; paths++)
        if (!(g_file_test(*paths, G_FILE_TEST_IS_DIR) ? read_folder : read_file)(&reading, *paths,
                                                                                 error))
            return NULL;
    for (guint i = 0; i < policies->len; i++)
        if (!read_policy(&reading, policies->pdata[i], error))
            return NULL;
    return g_steal_pointer(&files);
}

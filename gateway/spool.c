/* The gateway's side of the start claim, the result and clean-up. The rules that it cites are
 * those of docs/architecture.md. */
#include "gateway/spool.h"

#include "common/text.h"
#include "common/tree.h"
#include "common/units.h"
#include "gateway/binding.h"
#include "gateway/embedded.h"
#include "gateway/folder.h"
#include "gateway/runner/hooks.h"
#include "gateway/runner/record.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FORMAT_FILE "format"

enum { SPOOL_MIN_FREE = 64 * 1024, RUNNER_HASH_DIGITS = 16, RUNNER_MODE = 0755, QUOTE_BYTES = 500 };
#define LATEST_TIME INT64_C(32503680000000) /* the year 3000 */

struct spool {
    const struct account *account;
    GBytes *program;
    char *runner_name; /* bears the program's hash, so an upgrade leaves queued jobs their own */
    char *runner;
};

void spool_free(struct spool *spool)
{
    g_bytes_unref(spool->program);
    g_free(spool->runner_name);
    g_free(spool->runner);
    g_free(spool);
}

const char *spool_runner(const struct spool *spool)
{
    return spool->runner;
}

static bool write_file(const struct spool *spool, const char *path, enum access access,
                       GBytes *contents, GError **error)
{
    int fd = account_open(spool->account, path, access, error);

    if (fd < 0)
        return false;
    bool written = fd_write_all(fd, g_bytes_get_data(contents, NULL), g_bytes_get_size(contents));
    return (close(fd) == 0 && written) ||
           fail_errno(error, _("could not write %s in the spool"), path);
}

static GBytes *read_file(const struct spool *spool, const char *path, int64_t offset, size_t limit,
                         GError **error)
{
    auto_fd fd = account_open(spool->account, path, ACCESS_READ, error);
    struct stat info;

    if (fd < 0)
        return NULL;
    if (fstat(fd, &info) == 0)
        limit = MIN(limit, (size_t)MAX(info.st_size - offset, 0));
    g_autofree char *data = g_malloc(limit + 1);
    ssize_t size = fd_read_at(fd, data, limit, offset);
    if (size < 0) {
        error_set_errno(error, _("could not read %s in the spool"), path);
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&data), size);
}

static bool install(const struct spool *spool, const char *name, enum access access,
                    GBytes *contents, GError **error)
{
    g_autofree char *random = text_random_hex(8);
    g_autofree char *draft = g_strconcat(name, ".", random, NULL);

    if (write_file(spool, draft, access, contents, error) &&
        account_rename(spool->account, draft, name, error))
        return true;
    account_remove(spool->account, draft, NULL);
    return false;
}

static bool check_format(const struct spool *spool, GError **error)
{
    g_autoptr(GBytes) ours = g_bytes_new_static(SPOOL_FORMAT "\n", strlen(SPOOL_FORMAT "\n"));
    g_autoptr(GBytes) found = read_file(spool, FORMAT_FILE, 0, 100, NULL);

    /* On a full disk it stays unmarked until the next start. */
    if (!found || g_bytes_get_size(found) == 0)
        install(spool, FORMAT_FILE, ACCESS_WRITE, ours, NULL);
    else if (!g_bytes_equal(found, ours))
        return fail(error, ERR_WRONG_VERSION, _("the spool %s has another release's format"),
                    account_spool(spool->account));
    return true;
}

static bool check_runner(const struct spool *spool, GError **error)
{
    auto_fd fd = account_open(spool->account, spool->runner_name, ACCESS_READ, NULL);
    struct stat info;
    struct statvfs disk;

    if (fd < 0 || fstat(fd, &info) != 0 || (size_t)info.st_size != g_bytes_get_size(spool->program))
        return install(spool, spool->runner_name, ACCESS_WRITE_PROGRAM, spool->program, error);
    if ((info.st_mode & ALLPERMS) != RUNNER_MODE)
        fchmod(fd, RUNNER_MODE); /* mapped accounts run it, whatever the umask */
    return fstatvfs(fd, &disk) != 0 || !(disk.f_flag & ST_RDONLY) ||
           fail(error, ERR_FILE, _("the spool %s is read-only"), account_spool(spool->account));
}

bool spool_check(const struct spool *spool, GError **error)
{
    g_autoptr(GError) cause = NULL;
    struct disk_room room;

    if (!account_measure(spool->account, &room, &cause))
        return fail(error, ERR_FILE,
                    _("%s; bring it back, or if it is gone for good, remove the file %s from the "
                      "gateway's folder and restart the gateway"),
                    cause->message, FOLDER_SPOOL_ID);
    binding_refresh(spool->account);
    if (room.free < SPOOL_MIN_FREE)
        return fail(error, ERR_DISK_FULL, _("the spool %s is full"), account_spool(spool->account));
    return check_runner(spool, error);
}

bool spool_check_links(const struct spool *spool, GError **error)
{
    g_autofree char *probe = text_random_hex(8);
    bool linked = account_make_folder(spool->account, probe, error) &&
                  account_publish(spool->account, probe, "link", "", error);

    account_remove(spool->account, probe, NULL);
    if (!linked)
        error_hint(error, _("The spool must be on a file system that has hard links."));
    return linked;
}

bool spool_make(const struct account *account, GError **error)
{
    const char *root = account_spool(account);

    return (g_mkdir_with_parents(root, 0700) == 0 && access(root, R_OK | W_OK | X_OK) == 0) ||
           fail_errno(error, _("cannot use %s as the spool"), root);
}

struct spool *spool_open(const struct account *account, const char *runner, GError **error)
{
    const char *root = account_spool(account);
    char *program = NULL;
    size_t size = 0;

    if (runner && !g_file_get_contents(runner, &program, &size, error))
        return NULL;

    owned(spool) spool = g_new0(struct spool, 1);
    spool->account = account;
    spool->program = runner ? g_bytes_new_take(program, size) : embedded_runner();
    g_autofree char *hash =
        text_sha256(g_bytes_get_data(spool->program, NULL), g_bytes_get_size(spool->program));
    spool->runner_name = g_strdup_printf(SPOOL_RUNNER_PREFIX "%.*s", RUNNER_HASH_DIGITS, hash);
    spool->runner = g_build_filename(root, spool->runner_name, NULL);
    if (!check_format(spool, error))
        return NULL;

    /* A full spool must not keep the gateway from collecting the jobs that filled it. Checks try
     * again, and report it. */
    g_autoptr(GBytes) present =
        read_file(spool, spool->runner_name, 0, g_bytes_get_size(spool->program), NULL);
    if (!present || !g_bytes_equal(present, spool->program))
        install(spool, spool->runner_name, ACCESS_WRITE_PROGRAM, spool->program, NULL);
    return g_steal_pointer(&spool);
}

bool spool_write(const struct spool *spool, const char *token, const char *name, enum access access,
                 GBytes *contents, GError **error)
{
    g_autofree char *path = g_build_filename(token, name, NULL);

    return write_file(spool, path, access, contents, error);
}

GBytes *spool_read(const struct spool *spool, const char *token, const char *name, int64_t offset,
                   size_t limit)
{
    g_autofree char *path = g_build_filename(token, name, NULL);
    GBytes *data = read_file(spool, path, offset, limit, NULL);

    return data ? data : g_bytes_new(NULL, 0);
}

char *spool_quote(const struct spool *spool, const char *token, const char *name)
{
    g_autoptr(GBytes) bytes = spool_read(spool, token, name, 0, QUOTE_BYTES);
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);

    return size ? g_strdelimit(g_strstrip(g_utf8_make_valid(data, (gssize)size)), "\n", ' ') : NULL;
}

void evidence_clear(struct evidence *evidence)
{
    g_free(evidence->claim.local_id);
    g_free(evidence->claim.nodes);
    g_free(evidence->result.message);
    *evidence = (struct evidence){0};
}

enum finding { FOUND_NOTHING, FOUND_DAMAGE, FOUND_RECORD, FINDING_FAILED };

/* The caller frees `text`, which the record points into. */
static enum finding find_record(const struct spool *spool, const char *token, const char *name,
                                char **text, struct record *record, GError **error)
{
    g_autofree char *path = g_build_filename(token, name, NULL);
    g_autoptr(GError) cause = NULL;
    GBytes *bytes = read_file(spool, path, 0, SPOOL_MAX_RECORD, &cause);
    size_t size;

    if (bytes) {
        *text = g_bytes_unref_to_data(bytes, &size);
        return record_parse(*text, size, record) ? FOUND_RECORD : FOUND_DAMAGE;
    }
    if (errno == ENOENT)
        return FOUND_NOTHING;
    if (errno == EINVAL || errno == ELOOP || errno == EACCES || errno == ENOTDIR || errno == ENXIO)
        return FOUND_DAMAGE; /* what a job can bring about */
    g_propagate_error(error, g_steal_pointer(&cause));
    return FINDING_FAILED;
}

static char *read_text(const struct record *record, const char *key)
{
    const char *text = record_get(record, key);

    return text && *text ? g_utf8_make_valid(text, (gssize)strnlen(text, REPORT_MAX_TEXT)) : NULL;
}

static int64_t read_number(const struct record *record, const char *key, int64_t max)
{
    int64_t value = record_number(record, key, 0);

    return value <= max ? value : 0;
}

static void read_claim(const struct record *record, struct claim *claim)
{
    if (g_strcmp0(record_get(record, "holder"), CLAIM_GATEWAY) == 0)
        claim->holder = CLAIMANT_GATEWAY;
    claim->local_id = read_text(record, "local_id");
    claim->run = read_number(record, "run", INT32_MAX);
    claim->nodes = read_text(record, "nodes");
    claim->started_at = read_number(record, "started_at", LATEST_TIME);
}

static void read_result(const struct record *record, struct result *result)
{
    static const char *const endings[] = {ENDING_NAMES, NULL};
    const char *ending = record_get(record, "ending");
    const char *signal = record_get(record, "signal");
    int64_t exit_code = record_number(record, "exit_code", -1);

    if (!ending || enum_from_name(endings, ending) < 0 || exit_code > UINT8_MAX)
        return;
    result->state = RESULT_VALID;
    result->ending = enum_from_name(endings, ending);
    result->exit_code = (int)exit_code;
    if (signal && !parse_signal(signal, &result->signal, NULL))
        result->signal = (int)read_number(record, "signal", INT8_MAX);
    result->message = read_text(record, "message");
    result->finished_at = read_number(record, "finished_at", LATEST_TIME);
    result->peak_memory_kib = read_number(record, "peak_memory_kib", INT64_C(1) << 50);
    result->cpu_ms = read_number(record, "cpu_ms", INT64_C(1) << 50);
    result->spool_full = read_number(record, "spool_full", 1);
    result->output_cut_at = read_number(record, "output_cut_at", INT64_MAX);
}

bool spool_look(const struct spool *spool, const char *token, struct evidence *evidence,
                GError **error)
{
    g_autofree char *result_text = NULL;
    g_autofree char *claim_text = NULL;
    struct record record;

    /* The result first: if it is there, the claim that is read next is there too. */
    enum finding result = find_record(spool, token, SPOOL_RESULT, &result_text, &record, error);
    if (result == FINDING_FAILED)
        return false;
    evidence->result.state = result == FOUND_NOTHING ? RESULT_ABSENT : RESULT_VOID;
    if (result == FOUND_RECORD)
        read_result(&record, &evidence->result);

    enum finding claim = find_record(spool, token, SPOOL_CLAIM, &claim_text, &record, error);
    if (claim == FINDING_FAILED)
        return false;
    if (claim != FOUND_NOTHING || result != FOUND_NOTHING)
        evidence->claim.holder = CLAIMANT_RUNNER;
    if (claim == FOUND_RECORD)
        read_claim(&record, &evidence->claim);
    return true;
}

/* The folder is made for a token that has none (rule 6), or whose job has spoilt it. */
static bool publish(const struct spool *spool, const char *token, const char *name,
                    const char *text, struct evidence *evidence, GError **error)
{
    g_autoptr(GError) cause = NULL;
    bool published = account_make_folder(spool->account, token, &cause) &&
                     account_publish(spool->account, token, name, text, &cause);

    if (!spool_look(spool, token, evidence, error))
        return false;

    /* What a runner has created stands, even if there is no room to try. */
    bool preempted = g_str_equal(name, SPOOL_CLAIM) ? evidence->claim.holder == CLAIMANT_RUNNER
                                                    : evidence->result.state == RESULT_VALID;
    if (!published && !preempted)
        g_propagate_error(error, g_steal_pointer(&cause));
    return published || preempted;
}

/* Rule 1: the name is fixed, so a gateway that starts again knows the claim for its own. */
bool spool_withdraw(const struct spool *spool, const char *token, struct evidence *evidence,
                    GError **error)
{
    struct record_writer writer;

    record_begin(&writer);
    record_put(&writer, "holder", hook_set("without-rule-1") ? "this process" : CLAIM_GATEWAY);
    record_end(&writer);
    bool done = publish(spool, token, SPOOL_CLAIM, writer.text, evidence, error);
    free(writer.text);
    hook_pause("after-withdrawal");
    return done;
}

/* Rule 3: by hard link, so that it cannot replace a result that has just come. Being empty, it
 * needs no room in a full spool. */
bool spool_declare_lost(const struct spool *spool, const char *token, struct evidence *evidence,
                        GError **error)
{
    g_autofree char *path = g_build_filename(token, SPOOL_RESULT, NULL);

    if (hook_set("without-rule-3"))
        account_remove(spool->account, path, NULL);
    return publish(spool, token, SPOOL_RESULT, "", evidence, error);
}

bool spool_clean(const struct spool *spool, const char *token, GError **error)
{
    g_autofree char *aside = g_strconcat(token, SPOOL_GONE_SUFFIX, NULL);
    g_autofree char *first =
        g_build_filename(aside, hook_set("without-rule-2-removal") ? SPOOL_CLAIM : SPOOL_JOB, NULL);

    if (!account_rename(spool->account, token, aside, error))
        return false;
    hook_pause("clean-after-rename");

    /* Rule 2: a runner that has the folder open can win the claim once that is removed, and must
     * then find no description. The job may have made the folder read-only. */
    if (!account_remove(spool->account, first, NULL) &&
        !(account_make_folder(spool->account, aside, error) &&
          account_remove(spool->account, first, error)))
        return false;
    hook_pause("clean-after-first-removal");
    return account_remove(spool->account, aside, error);
}

/* Errors as an extended GError domain, which carries the detail, the hint and the index. */
#include "common/error.h"

#include "common/json.h"
#include "common/language.h"
#include "common/table.h"
#include "common/text.h"

#include <errno.h>
#include <stdio.h>

/* Of a message, a detail or a hint, so that a quotation of a huge input does not bury the cause. */
enum { PART_MAX_BYTES = 4000 };
enum { LABEL_WIDTH = 7 };

static const struct {
    const char *name;
    unsigned http_status;
} codes[ERR_COUNT] = {
    [ERR_USAGE] = {"usage", 400},
    [ERR_INVALID_INPUT] = {"invalid_input", 400},
    [ERR_INVALID_JSON] = {"invalid_json", 400},
    [ERR_INVALID_SETTINGS] = {"invalid_settings", 400},
    [ERR_TOO_LARGE] = {"too_large", 413},
    [ERR_UNSUPPORTED] = {"unsupported", 400},
    [ERR_NOT_FOUND] = {"not_found", 404},
    [ERR_WRONG_METHOD] = {"wrong_method", 405},
    [ERR_ALREADY_EXISTS] = {"already_exists", 409},
    [ERR_WRONG_STATE] = {"wrong_state", 409},
    [ERR_UNPLACEABLE] = {"unplaceable", 422},
    [ERR_EXPIRED] = {"expired", 410},
    [ERR_OVER_LIMIT] = {"over_limit", 403},
    [ERR_RATE_LIMITED] = {"rate_limited", 429},
    [ERR_UNAUTHENTICATED] = {"unauthenticated", 401},
    [ERR_FORBIDDEN] = {"forbidden", 403},
    [ERR_INVITATION_REFUSED] = {"invitation_refused", 403},
    [ERR_STALE_SESSION] = {"stale_session", 409},
    [ERR_WRONG_VERSION] = {"wrong_version", 400},
    [ERR_UNREACHABLE] = {"unreachable", 503},
    [ERR_UNAVAILABLE] = {"unavailable", 503},
    [ERR_TIMED_OUT] = {"timed_out", 408},
    [ERR_JOB_FAILED] = {"job_failed", 500},
    [ERR_FILE] = {"file_error", 500},
    [ERR_DISK_FULL] = {"disk_full", 507},
    [ERR_PROGRAM] = {"program_failed", 500},
    [ERR_PROVIDER_FAILED] = {"provider_failed", 502},
    [ERR_INTERNAL] = {"internal", 500},
};

typedef struct {
    char *detail;
    char *hint;
    long index;
} GridErrorPrivate;

static void grid_error_private_init(GridErrorPrivate *extra)
{
    *extra = (GridErrorPrivate){.index = -1};
}

static void grid_error_private_copy(const GridErrorPrivate *from, GridErrorPrivate *to)
{
    *to = (GridErrorPrivate){g_strdup(from->detail), g_strdup(from->hint), from->index};
}

static void grid_error_private_clear(GridErrorPrivate *extra)
{
    g_free(extra->detail);
    g_free(extra->hint);
}

GQuark grid_error_quark(void);
/* NOLINTNEXTLINE(bugprone-*): GLib's macro */
G_DEFINE_EXTENDED_ERROR(GridError, grid_error)

static const GridErrorPrivate *extra_of(const GError *error)
{
    static const GridErrorPrivate none = {.index = -1};

    return error->domain == grid_error_quark() ? grid_error_get_private(error) : &none;
}

/* NULL if the caller ignores errors. One of GLib's own is first made one of ours. */
static GridErrorPrivate *extra_to_write(GError **error)
{
    if (!error || !*error)
        return NULL;
    if ((*error)->domain != grid_error_quark()) {
        g_autoptr(GError) foreign = g_steal_pointer(error);

        error_set(error, error_code(foreign), "%s", foreign->message);
    }
    return grid_error_get_private(*error);
}

static char *format_part(const char *format, va_list arguments)
{
    g_autofree char *whole = g_strdup_vprintf(format, arguments);

    return text_abridge(whole, PART_MAX_BYTES);
}

void error_set(GError **error, enum error_code code, const char *format, ...)
{
    const int saved = errno;
    va_list arguments;

    va_start(arguments, format);
    char *message = format_part(format, arguments);
    va_end(arguments);
    g_propagate_error(error, g_error_new_literal(grid_error_quark(), (int)code, message));
    g_free(message);
    errno = saved;
}

void error_set_errno(GError **error, const char *format, ...)
{
    const int cause = errno;
    va_list arguments;

    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_set(error, cause == ENOSPC || cause == EDQUOT ? ERR_DISK_FULL : ERR_FILE, "%s: %s",
              message, g_strerror(cause));
    g_free(message);
    errno = cause;
}

static void replace_text(char **text, const char *format, va_list arguments)
{
    char *old = *text; /* which an argument may point into */

    *text = format_part(format, arguments);
    g_free(old);
}

void error_detail(GError **error, const char *format, ...)
{
    GridErrorPrivate *extra = extra_to_write(error);
    va_list arguments;

    va_start(arguments, format);
    if (extra)
        replace_text(&extra->detail, format, arguments);
    va_end(arguments);
}

void error_hint(GError **error, const char *format, ...)
{
    GridErrorPrivate *extra = extra_to_write(error);
    va_list arguments;

    va_start(arguments, format);
    if (extra)
        replace_text(&extra->hint, format, arguments);
    va_end(arguments);
}

void error_recode(GError **error, enum error_code code)
{
    if (extra_to_write(error))
        (*error)->code = (int)code;
}

void error_set_index(GError **error, long index)
{
    GridErrorPrivate *extra = extra_to_write(error);

    if (extra)
        extra->index = index;
}

long error_index(const GError *error)
{
    return extra_of(error)->index;
}

enum error_code error_code(const GError *error)
{
    if (error->domain == grid_error_quark())
        return (enum error_code)error->code;
    if (error->domain == G_FILE_ERROR)
        return error->code == G_FILE_ERROR_NOSPC ? ERR_DISK_FULL : ERR_FILE;
    if (error->domain == G_OPTION_ERROR)
        return ERR_USAGE;
    if (error->domain == G_KEY_FILE_ERROR)
        return ERR_INVALID_SETTINGS;
    if (error->domain == G_SHELL_ERROR)
        return ERR_INVALID_INPUT;
    if (error->domain == G_SPAWN_ERROR || error->domain == G_SPAWN_EXIT_ERROR)
        return ERR_PROGRAM;
    return ERR_INTERNAL;
}

unsigned error_http_status(const GError *error)
{
    return codes[error_code(error)].http_status;
}

bool error_is_transient(const GError *error)
{
    return error_code(error) == ERR_UNREACHABLE || error_code(error) == ERR_UNAVAILABLE;
}

enum exit_status error_exit_status(const GError *error)
{
    if (error_is_transient(error))
        return EXIT_UNREACHABLE;
    return error_code(error) == ERR_USAGE ? EXIT_USAGE : EXIT_REFUSED;
}

json_t *error_to_json(const GError *error)
{
    const GridErrorPrivate *extra = extra_of(error);

    return json_pack("{s:{s:s, s:o, s:o, s:o, s:o*}}", "error", "code",
                     codes[error_code(error)].name, "message", json_from_text(error->message),
                     "detail", json_from_text(extra->detail), "hint", json_from_text(extra->hint),
                     "index", extra->index < 0 ? NULL : json_integer(extra->index));
}

void error_from_json(GError **error, const json_t *body)
{
    const json_t *json = json_object_get(body, "error");
    const char *message = json_get_text(json, "message");
    enum error_code code = ERR_INTERNAL;

    for (int i = 0; i < ERR_COUNT; i++)
        if (g_strcmp0(codes[i].name, json_get_text(json, "code")) == 0)
            code = (enum error_code)i;
    error_set(error, code, "%s", message ? message : _("the centre's reply is not understood"));
    if (json_get_text(json, "detail"))
        error_detail(error, "%s", json_get_text(json, "detail"));
    if (json_get_text(json, "hint"))
        error_hint(error, "%s", json_get_text(json, "hint"));
    if (json_is_integer(json_object_get(json, "index")))
        error_set_index(error, (long)json_get_int(json, "index"));
}

static void print_part(const char *label, const char *text)
{
    if (text) {
        g_autofree char *translation = translate(text);
        g_autofree char *printable = text_printable(translation);

        fprintf(stderr, "%s%*s %s\n", label, display_padding(label, LABEL_WIDTH), "", printable);
    }
}

void error_print(const GError *error)
{
    fflush(stdout);
    print_part(translated(_("error:")), error->message);
    print_part(translated(_("detail:")), extra_of(error)->detail);
    print_part(translated(_("hint:")), extra_of(error)->hint);
}

char *error_summary(const GError *error)
{
    return g_strjoin(": ", error->message, extra_of(error)->detail, NULL);
}

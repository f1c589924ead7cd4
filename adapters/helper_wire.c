/* Messages on a stream socket. */
#include "adapters/helper_wire.h"

#include "adapters/own_commands.h"
#include "common/tree.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MESSAGE_MAX_BYTES = 2 * COMMAND_MAX_OUTPUT };

const struct helper_form helper_forms[HELPER_REQUESTS] = {
    [HELPER_OPEN] = {"(ayu)", "()"},         /* path, access */
    [HELPER_SET_MODIFIED] = {"(ayx)", "()"}, /* path, seconds */
    [HELPER_MAKE_FOLDER] = {"(ay)", "()"},   /* path */
    [HELPER_PUBLISH] = {"(ayayay)", "()"},   /* folder, name, text */
    [HELPER_REMOVE] = {"(ay)", "()"},        /* path */
    [HELPER_LIST] = {"(ayt)", "a(ayay)"},    /* path, limit: names, each with a struct stat */
    [HELPER_START] = {"(ayaayaay)", "i"},    /* log, argv, environment: process id */
    [HELPER_RUN] = {"(aayaayayib)", "ay"},   /* a struct own_command: its output */
    [HELPER_SIGNAL] = {"(ii)", "()"},        /* process id, signal */
    [HELPER_VARIABLE] = {"(iay)", "ay"},     /* process id, name: value */
};

union one_file {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

bool helper_send(int socket, GVariant *message, int file)
{
    g_autoptr(GVariant) held = g_variant_ref_sink(message);
    uint64_t size = g_variant_get_size(held);
    const char *data = g_variant_get_data(held);
    union one_file control = {.space = {0}};
    struct msghdr head = {.msg_iov = &(struct iovec){&size, sizeof size}, .msg_iovlen = 1};

    if (file >= 0) {
        control.header = (struct cmsghdr){CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
        head.msg_control = &control;
        head.msg_controllen = sizeof control;
        memcpy(control.space + CMSG_LEN(0), &file, sizeof file);
    }
    if (TEMP_FAILURE_RETRY(sendmsg(socket, &head, MSG_NOSIGNAL)) != sizeof size)
        return false;
    for (uint64_t done = 0; done < size;) {
        const ssize_t put =
            TEMP_FAILURE_RETRY(send(socket, data + done, size - done, MSG_NOSIGNAL));
        if (put < 0)
            return false;
        done += (uint64_t)put;
    }
    return true;
}

static bool receive_all(int socket, char *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = TEMP_FAILURE_RETRY(recv(socket, data + done, size - done, 0));
        if (got == 0)
            errno = EPIPE;
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

GVariant *helper_receive(int socket, const char *type, int *file)
{
    uint64_t size = 0;
    union one_file control = {.space = {0}};
    struct msghdr head = {.msg_iov = &(struct iovec){&size, sizeof size},
                          .msg_iovlen = 1,
                          .msg_control = &control,
                          .msg_controllen = CMSG_LEN(sizeof(int))};
    const ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &head, MSG_WAITALL | MSG_CMSG_CLOEXEC));
    auto_fd brought = -1;

    if (got < 0)
        return NULL;
    if (CMSG_FIRSTHDR(&head) && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&brought, control.space + CMSG_LEN(0), sizeof brought);
    if (got != sizeof size || size > MESSAGE_MAX_BYTES || (head.msg_flags & MSG_CTRUNC)) {
        errno = got == 0 ? EPIPE : EPROTO;
        return NULL;
    }
    g_autofree char *data = g_malloc(size);
    if (!receive_all(socket, data, size))
        return NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_take(g_steal_pointer(&data), size);
    if (file) {
        *file = brought;
        brought = -1;
    }
    return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), bytes, FALSE));
}

bool helper_send_reply(int socket, GVariant *answer, int file, const GError *error)
{
    const int cause = errno;
    g_autofree char *message = answer ? g_strdup("") : error_summary(error);

    return helper_send(socket,
                       g_variant_new("(bii^ayv)", answer != NULL,
                                     answer ? 0 : (int)error_code(error), cause, message,
                                     answer ? answer : g_variant_new("()")),
                       file);
}

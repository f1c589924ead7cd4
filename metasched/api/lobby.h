/* The connections that count for no member yet. Past a limit the oldest is shut, and not the newest
 * refused, so whoever signs in promptly gets through a crowd. One thread at a time. */
#pragma once

#include <stdint.h>

struct lobby;
struct visitor;

/* `room` is for all networks together. */
struct lobby *lobby_new(int64_t room);
void lobby_free(struct lobby *lobby);

/* The visitor must leave before its socket is closed, also if that has been shut. */
struct visitor *lobby_enter(struct lobby *lobby, int socket, const char *network,
                            int64_t room_for_network);

/* Frees it. NULL is no one. */
void lobby_leave(struct lobby *lobby, struct visitor *visitor);

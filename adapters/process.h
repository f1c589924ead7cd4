/* This machine's processes, as /proc shows them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A process is known by its id and its start, since ids get reused. */
struct process {
    pid_t pid;
    uint64_t start;
    bool leads_session;
    bool stopped;
};

/* False if there is no such process, or it has exited. */
bool process_find(pid_t pid, struct process *process);

/* True also when /proc cannot be read just now. */
bool process_may_live(const struct process *process);

bool process_is_stopped(const struct process *process);

#define ANY_USER ((uid_t)-1)

/* The pid_t of every process of the user. */
GArray *process_list(uid_t uid);

/* The strings of its "cmdline" or "environ". Empty if they cannot be read. */
GStrv process_strings(pid_t pid, const char *file);

/* The user that it runs as, or ANY_USER if it is gone. */
uid_t process_user(pid_t pid);

/* Empty if it has none, or that cannot be read. */
char *process_variable(pid_t pid, const char *name);

/* Splits NUL-terminated strings. */
GStrv split_at_nul(const char *data, size_t size);

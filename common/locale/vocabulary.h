/* Texts that people are shown, but that no source can mark where they are made. Only xgettext reads
 * this file. */
#pragma once

/* Joints: how code strings messages together. */
N_("%s: %s");
N_("%s; %s");
N_("%s, %s");
N_("%s. %s");
N_("%s.");
N_("%s (%s)");
N_("\"%s\" %s");

/* States of jobs, attempts and dependencies. */
N_("pending");
N_("held");
N_("dispatched");
N_("running");
N_("suspended");
N_("completed");
N_("failed");
N_("timeout");
N_("cancelled");
N_("out_of_memory");
N_("evicted");
N_("lost");
N_("withdrawn");
N_("refused");
N_("deferred");
N_("preparing");
N_("queued");
N_("exited");
N_("ended");
N_("waiting");
N_("met");
N_("broken");

/* States of sites, nodes, services, users, authorities and reservations. */
N_("up");
N_("draining");
N_("paused");
N_("quarantined");
N_("unreachable");
N_("drained");
N_("reserved");
N_("down");
N_("stopped");
N_("connecting");
N_("unavailable");
N_("closed");
N_("leading");
N_("standby");
N_("serving");
N_("silent");
N_("invited");
N_("active");
N_("revoked");
N_("expired");
N_("current");
N_("replaced");
N_("retired");
N_("confirmed");
N_("degraded");
N_("deleting");
N_("deleted");

/* Events of jobs and reservations. */
N_("submitted");
N_("started");
N_("returned");
N_("requeued");
N_("retried");
N_("preempted");
N_("migrated");
N_("resumed");
N_("released");
N_("modified");
N_("signalled");
N_("hold_asked");
N_("hold_dropped");
N_("release_asked");
N_("requeue_asked");
N_("preempt_asked");
N_("migrate_asked");
N_("suspend_asked");
N_("resume_asked");
N_("parked");
N_("recalled");
N_("vacate_asked");
N_("cancel_asked");
N_("dependencies_met");
N_("blocked");
N_("asked");
N_("change_asked");
N_("changed");
N_("change_refused");
N_("delete_asked");
N_("shared");
N_("undone");
N_("rebooked");

/* Verdicts, roles, kinds and choices. */
N_("now");
N_("later");
N_("away");
N_("never");
N_("done");
N_("sent");
N_("unknown");
N_("user");
N_("operator");
N_("site");
N_("account");
N_("federation");
N_("requeue");
N_("suspend");
N_("daily");
N_("weekly");
N_("month");
N_("year");
N_("lower");
N_("higher");
N_("accounting");
N_("import");
N_("integer");
N_("number");
N_("text");
N_("choice");
N_("flag");
N_("file");
N_("folder");

/* What `grid-gateway status` and `check` call their lines. */
N_("state");
N_("problem");
N_("settings");
N_("script");
N_("host");
N_("pid");
N_("centre");
N_("adapter");
N_("cpus");
N_("jobs");
N_("spool");
N_("limits");
N_("clock");
N_("commands");
N_("dataset");
N_("job");
N_("map");
N_("nodes");
N_("reserve");
N_("storage");
N_("ok");
N_("warning");
N_("skipped");
N_("cpus free");

/* What `grid modify` changed, where it is the first of a list. */
N_("name \"%s\"");
N_("priority %d");
N_("queue \"%s\"");
N_("account \"%s\"");
N_("array limit %d");

/* What the shell says for the runner. */
N_("the set-up line \"%.300s\" ended with status %d");

/* The C library's. */
N_("Address already in use");
N_("Argument list too long");
N_("Cannot allocate memory");
N_("Connection refused");
N_("Directory not empty");
N_("Disk quota exceeded");
N_("Exec format error");
N_("File exists");
N_("File name too long");
N_("File too large");
N_("Input/output error");
N_("Is a directory");
N_("No such file or directory");
N_("No space left on device");
N_("Not a directory");
N_("Operation not permitted");
N_("Permission denied");
N_("Read-only file system");
N_("Too many levels of symbolic links");
N_("Too many open files");
N_("Broken pipe");
N_("Aborted");
N_("Bus error");
N_("Floating point exception");
N_("Illegal instruction");
N_("Killed");
N_("Segmentation fault");
N_("Terminated");

/* GLib's and libcurl's. */
N_("unknown option %s");
N_("missing argument for %s");
N_("Failed to open file “%s”: %s");
N_("Failed to create file “%s”: %s");
N_("Couldn't connect to server");
N_("Could not connect to server");
N_("Could not resolve host: %s");
N_("Failed to connect to %s port %d after %d ms: %s");
N_("Timeout was reached");

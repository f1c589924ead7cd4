/* What the gate writes in the audit log. */
#pragma once

#include "metasched/api/call.h"

/* For every reply: records a refused sign-in, by gate_refuse()'s cause or else by its error. Needs
 * no store. */
void audit_reply(const struct call *call);

/* Runs the handler of an admitted call. If it is an operator's action, it is recorded first, and
 * does not run without its record. */
bool audit_handle(struct call *call, GError **error);

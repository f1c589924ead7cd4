/* The gate that every request passes before its handler. */
#pragma once

#include "metasched/api/call.h"

/* From the headers alone. Each returns whether the call has such a credential. */
bool gate_take_secret(struct call *call);
bool gate_take_certificate(struct call *call);

/* Sets the caller from the call's credential. */
bool gate_identify(struct call *call, GError **error);

/* Runs every check. A call passes it each time it is run, so a revocation ends a parked one too. */
bool gate_admit(struct call *call, GError **error);

/* Keeps the true cause of a refused sign-in for the audit log. The caller is told less. */
void gate_refuse(struct call *call, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Refuses a pass that is not good, in the same words whatever is wrong with it. */
bool gate_check_pass(struct call *call, enum pass_kind kind, const struct pass *pass,
                     GError **error);

/* For what gives an operator's rights to someone: a session or a token could outlive itself so. */
bool gate_check_lasting(const struct call *call, GError **error);

const char *credential_name(const struct credential *credential);

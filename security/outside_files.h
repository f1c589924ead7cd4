/* Checking the certificates and revocation lists that an operator gives for an outside authority.
 */
#pragma once

#include "common/json.h"

enum { OUTSIDE_MAX_CERTIFICATES = 1000, OUTSIDE_MAX_PATTERNS = 1000 };

/* `given` has objects of `pem` and optionally `subjects`. Each must be an authority's certificate,
 * and its issuer must be among them. Returns them without repeats, and with their `fingerprint`,
 * `subject`, `issuer` and `expires_at` (milliseconds). */
json_t *outside_check_certificates(const json_t *given, GError **error);

/* `crls` are PEM texts, and `certificates` have `pem` and `fingerprint`. Returns for each
 * certificate with a list the latest: `fingerprint`, `crl`, `crl_issued_at`, `crl_expires_at`
 * (milliseconds), `revoked` (a count) and `index` in `crls`. Adds an `index` and a `reason` to
 * `skipped` for each list that is of no use. */
json_t *outside_match_crls(const json_t *crls, const json_t *certificates, int64_t now,
                           json_t *skipped);

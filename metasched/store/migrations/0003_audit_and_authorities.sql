-- The audit log. It names members by text, so that it outlasts them.
CREATE TABLE audit (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    kind text NOT NULL CHECK (kind IN ('action', 'refusal')),
    actor text, -- of a refusal: whom the caller claimed to be
    credential text,
    address text,
    action text,
    request json,
    owners jsonb, -- of the jobs or the reservation that an action names, less the actor
    outcome text NOT NULL CHECK (outcome IN ('unknown', 'done', 'failed', 'refused')),
    cause text,

    -- Equal refusals in one hour are one row.
    count bigint NOT NULL DEFAULT 1,
    last_at timestamptz
);
CREATE INDEX ON audit (at);
CREATE INDEX ON audit (kind, id);
CREATE INDEX ON audit (actor, id);
CREATE INDEX audit_refusals ON audit (at) WHERE kind = 'refusal';

CREATE TABLE outside_authorities (
    id bigint PRIMARY KEY REFERENCES issuers ON DELETE CASCADE,
    stamp uuid NOT NULL DEFAULT gen_random_uuid() -- new at each change, for the APIs' copies
);

-- A root or an intermediate, with its latest revocation list. Both are PEM.
CREATE TABLE outside_certificates (
    fingerprint text PRIMARY KEY,
    authority_id bigint NOT NULL REFERENCES outside_authorities ON DELETE CASCADE,
    pem text NOT NULL,
    subject text NOT NULL,
    issuer text NOT NULL,
    expires_at timestamptz NOT NULL,
    subjects jsonb, -- patterns of those that it may certify; null: any
    crl text,
    crl_issued_at timestamptz,
    crl_expires_at timestamptz,
    revoked integer
);
CREATE INDEX ON outside_certificates (authority_id);

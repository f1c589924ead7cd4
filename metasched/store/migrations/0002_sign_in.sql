-- Who vouches for outside identities: OpenID providers, and certificate authorities.
CREATE TABLE issuers (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('provider', 'authority')),
    name text NOT NULL,
    UNIQUE (kind, name)
);

CREATE TABLE providers (
    id bigint PRIMARY KEY REFERENCES issuers ON DELETE CASCADE,
    title text,
    issuer text NOT NULL, -- its URL
    client_id text NOT NULL,
    client_secret text,
    scopes text,
    authorities text -- PEM, in place of the system's
);

-- An operator's rules: whoever has this value of this claim from this issuer is this user.
CREATE TABLE identities (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    issuer_id bigint NOT NULL REFERENCES issuers ON DELETE CASCADE,
    claim text NOT NULL,
    value text NOT NULL,
    user_id bigint NOT NULL REFERENCES members,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (issuer_id, claim, value)
);
CREATE INDEX ON identities (user_id);

-- Secrets that stand for a user. A link becomes a session when it is used.
CREATE TABLE passes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('link', 'session', 'token')),
    user_id bigint NOT NULL REFERENCES members,
    secret_hash text NOT NULL UNIQUE,
    name text CHECK ((name IS NOT NULL) = (kind = 'token')),
    scope text NOT NULL CHECK (scope IN ('read', 'submit', 'monitor', 'admin')),
    parent_id bigint REFERENCES passes ON DELETE CASCADE, -- the pass that made it
    identity_id bigint REFERENCES identities ON DELETE CASCADE, -- the rule that let its maker in
    certificate text, -- PEM: the outside one that it came of, which must stay good
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    ends_by timestamptz, -- when its maker's credential expires
    used_at timestamptz,
    UNIQUE (user_id, name)
);
CREATE INDEX ON passes (parent_id);
CREATE INDEX ON passes (identity_id);

-- Where a user is told. A target is a mail address, or a webhook's URL.
CREATE TABLE destinations (
    user_id bigint NOT NULL REFERENCES members,
    name text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('mail', 'webhook')),
    target text NOT NULL,
    about text NOT NULL CHECK (about IN ('all', 'jobs', 'reservations')),
    secret text, -- that a webhook is signed with
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, name),
    UNIQUE (user_id, target)
);

-- The outbox: an event for each target that is to hear of it, written with the change itself. It
-- refers to nothing, so that writing it takes no lock.
CREATE TABLE notices (
    user_id bigint NOT NULL,
    target text NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    kind text NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    event jsonb NOT NULL,
    PRIMARY KEY (user_id, target, id)
);

-- One mail or one call of a webhook, made of the notices that had gathered for its target.
CREATE TABLE notifications (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id uuid NOT NULL DEFAULT gen_random_uuid(), -- not given twice, even after a restore
    user_id bigint NOT NULL REFERENCES members,
    kind text NOT NULL CHECK (kind IN ('mail', 'webhook')),
    target text NOT NULL,
    is_test boolean NOT NULL DEFAULT false,
    events jsonb NOT NULL, -- those that it spells out; once it is over, only the first
    counts jsonb NOT NULL, -- of all, by a job's final state or else by type
    since timestamptz NOT NULL, -- its oldest event
    created_at timestamptz NOT NULL DEFAULT now(),
    state text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'sent', 'failed')),
    tries integer NOT NULL DEFAULT 0,
    next_at timestamptz NOT NULL DEFAULT now(), -- during a try: when another process may take over
    finished_at timestamptz,
    error text -- of the last try
);
CREATE UNIQUE INDEX notifications_one_pending ON notifications (user_id, target, is_test)
    WHERE state = 'pending';
CREATE INDEX ON notifications (kind, next_at) WHERE state = 'pending';
CREATE INDEX ON notifications (user_id, target, created_at);
CREATE INDEX ON notifications (user_id, created_at) WHERE kind = 'mail';
CREATE INDEX ON notifications (user_id, number);
CREATE INDEX ON notifications (state, kind, finished_at);

CREATE FUNCTION time_text(moment timestamptz) RETURNS text LANGUAGE sql STABLE
    RETURN to_char(moment AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"');

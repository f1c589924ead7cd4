-- Transactions lock rows in this order: members, reservations, sites (by id), parts,
-- jobs (by id, each through its row -1 in elements), attempts (by token), licences (by name).

CREATE TABLE federation (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    urls jsonb NOT NULL,
    revision bigint NOT NULL DEFAULT 0, -- rises when its URLs or authorities change
    epoch bigint NOT NULL DEFAULT 1,
    backed_up_at timestamptz,

    -- Which server's history this is, and whether its commits waited for a replica.
    lineage text,
    synchronous boolean NOT NULL DEFAULT false
);

-- The database was put back to `since`, and lacks what happened from then until `began_at`.
CREATE TABLE recoveries (
    epoch bigint PRIMARY KEY,
    since timestamptz NOT NULL,
    began_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    compared_at timestamptz, -- nothing is scheduled before
    first_job bigint NOT NULL -- the lowest id that is given from then on
);

-- The last issues the certificates, and only it has its key. All in PEM.
CREATE TABLE authorities (
    number integer PRIMARY KEY,
    certificate text NOT NULL,
    key text,
    endorsement text, -- a certificate for its key from the one before
    created_at timestamptz NOT NULL DEFAULT now(),
    retired_at timestamptz
);

-- The heartbeats of the API and scheduler processes. One that is stopped takes its row away.
CREATE UNLOGGED TABLE services (
    process text PRIMARY KEY, -- the application_name of its connections
    kind text NOT NULL CHECK (kind IN ('api', 'scheduler')),
    name text NOT NULL,
    host text NOT NULL,
    pid integer NOT NULL,
    version text NOT NULL,
    started_at timestamptz NOT NULL,
    beat_at timestamptz NOT NULL,
    figures json -- what a scheduler has done, for monitoring
) WITH (fillfactor = 20);

-- Only those that an operator has set.
CREATE TABLE settings (
    key text PRIMARY KEY,
    value text NOT NULL
);

-- Removed accounts and queues stay for the sake of history, and free their names.
CREATE TABLE accounts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    parent_id bigint REFERENCES accounts,
    shares bigint NOT NULL DEFAULT 1,
    description text,
    removed_at timestamptz,
    budget numeric, -- for it and the accounts under it
    budget_period text NOT NULL DEFAULT 'total' CHECK (budget_period IN ('total', 'month', 'year')),
    exhausted boolean NOT NULL DEFAULT false -- while it is, none of their jobs starts
);
CREATE UNIQUE INDEX accounts_name ON accounts (name) WHERE removed_at IS NULL;

CREATE TABLE queues (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    description text,
    tier integer NOT NULL DEFAULT 0,
    is_default boolean NOT NULL DEFAULT false,
    restricted boolean NOT NULL DEFAULT false,
    preempt text NOT NULL DEFAULT 'requeue' CHECK (preempt IN ('requeue', 'suspend')),
    borrows boolean NOT NULL DEFAULT false,
    sites jsonb NOT NULL DEFAULT '[]', -- names
    default_cpus bigint,
    default_time_s bigint,
    default_memory_mib_per_cpu bigint,
    max_cpus bigint,
    max_gpus bigint,
    max_memory_mib bigint,
    max_time_s bigint,
    user_max_jobs bigint,
    user_max_cpus bigint,
    user_max_gpus bigint,
    account_max_jobs bigint,
    account_max_cpus bigint,
    account_max_gpus bigint,
    removed_at timestamptz
);
CREATE UNIQUE INDEX queues_name ON queues (name) WHERE removed_at IS NULL;
INSERT INTO queues (name, tier, is_default, restricted, borrows)
    VALUES ('urgent', 1, false, true, false), ('normal', 0, true, false, false),
           ('scavenger', -1, false, false, true);

CREATE TABLE licences (
    name text PRIMARY KEY, -- in lower case
    description text,
    total bigint NOT NULL DEFAULT 0,
    sites jsonb NOT NULL DEFAULT '[]' -- names
);

-- Users and sites. A removed one stays for the sake of history, and frees its name.
CREATE TABLE members (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('user', 'site')),
    name text NOT NULL,
    is_operator boolean NOT NULL DEFAULT false CHECK (kind = 'user' OR NOT is_operator),
    description text,
    account_id bigint REFERENCES accounts,
    shares bigint NOT NULL DEFAULT 1,
    may_reserve boolean, -- null, like the next: as the federation's setting says
    max_reserved_cpu_hours bigint,
    revoked boolean NOT NULL DEFAULT false,
    certified_from timestamptz NOT NULL DEFAULT now(), -- earlier certificates are void
    created_at timestamptz NOT NULL DEFAULT now(),
    removed_at timestamptz,
    -- Null: as the federation's setting says.
    max_waiting_jobs bigint,
    max_storage_mib bigint,
    max_connections bigint,
    max_request_rate bigint,
    storage_full_since timestamptz -- while it is, none of their jobs starts
);
CREATE UNIQUE INDEX members_name ON members (kind, name) WHERE removed_at IS NULL;
CREATE INDEX ON members (id) WHERE storage_full_since IS NOT NULL;

-- A restricted queue, or an account besides their own, that a user may submit to.
CREATE TABLE grants (
    user_id bigint NOT NULL REFERENCES members,
    kind text NOT NULL CHECK (kind IN ('queue', 'account')),
    target_id bigint NOT NULL,
    PRIMARY KEY (user_id, kind, target_id)
);

-- The decayed cost of ended attempts, written by the scheduler as it takes them from the inbox.
CREATE TABLE usage (
    user_id bigint NOT NULL REFERENCES members,
    account_id bigint NOT NULL, -- 0: none
    usage double precision NOT NULL,
    at timestamptz NOT NULL,
    typical_s double precision NOT NULL,
    PRIMARY KEY (user_id, account_id)
) WITH (fillfactor = 50);

CREATE TABLE certificates (
    fingerprint text PRIMARY KEY,
    member_id bigint NOT NULL REFERENCES members,
    issued_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    authority integer NOT NULL REFERENCES authorities,
    renewed boolean NOT NULL DEFAULT false, -- its holder has a later one
    revoked_at timestamptz
);
CREATE INDEX ON certificates (member_id);

CREATE TABLE invitations (
    secret_hash text PRIMARY KEY,
    member_id bigint NOT NULL REFERENCES members,
    expires_at timestamptz NOT NULL,
    -- Once it is used: for which key, and the answer that a repeat gets.
    key_hash text,
    certificate text
);
CREATE INDEX ON invitations (member_id);

CREATE TABLE sites (
    id bigint PRIMARY KEY REFERENCES members,
    adapter text,
    version text,
    journal text, -- null: the next gateway's journal is taken as it is
    adopted boolean NOT NULL DEFAULT false, -- it was taken so, and its gateway has not polled since
    session bigint NOT NULL DEFAULT 0,
    report_number bigint NOT NULL DEFAULT 0, -- within the session
    orders_sent bigint NOT NULL DEFAULT 0,
    orders_acknowledged bigint NOT NULL DEFAULT 0,
    parts_order bigint DEFAULT 0, -- the order that had its parts; null: they are to be sent
    resumes bigint NOT NULL DEFAULT 0,
    drained boolean NOT NULL DEFAULT false,
    paused text, -- why
    comparison text CHECK (comparison IN ('awaited', 'excused', 'told')), -- it is paused for that
    stopping boolean NOT NULL DEFAULT false,
    silent boolean NOT NULL DEFAULT false, -- set by the scheduler, cleared when the site is heard
    status jsonb NOT NULL DEFAULT '{}',
    evict_from timestamptz,
    started_at timestamptz, -- when it last reported an attempt's start
    doubted_until timestamptz, -- it showed room, and has started nothing since
    heard_at timestamptz,
    reported_at timestamptz,
    silent_since timestamptz -- while it is; what abandon_after_s counts from
) WITH (fillfactor = 30);

-- As reported, without the ledger.
CREATE TABLE nodes (
    site_id bigint NOT NULL REFERENCES sites,
    name text NOT NULL,
    state text NOT NULL,
    cpus bigint NOT NULL,
    cpus_free bigint NOT NULL,
    memory_mib bigint NOT NULL,
    memory_mib_free bigint NOT NULL,
    gpus bigint NOT NULL,
    gpus_free bigint NOT NULL,
    uses jsonb NOT NULL,
    partitions bigint NOT NULL,
    PRIMARY KEY (site_id, name)
) WITH (fillfactor = 50);

CREATE TABLE reservations (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id bigint NOT NULL REFERENCES members,
    account_id bigint REFERENCES accounts,
    key text,
    created_at timestamptz NOT NULL DEFAULT now(),

    -- What its owner wishes.
    name text,
    zone text NOT NULL,
    repeat text CHECK (repeat IN ('daily', 'weekly')),
    shared_users jsonb NOT NULL DEFAULT '[]', -- ids, like the next
    shared_accounts jsonb NOT NULL DEFAULT '[]',
    booking jsonb NOT NULL,
    change jsonb, -- what the booking is to become
    deleting boolean NOT NULL DEFAULT false,

    -- How far the scheduler has come.
    state text NOT NULL DEFAULT 'pending'
        CHECK (state IN ('pending', 'confirmed', 'degraded', 'ended', 'deleted', 'refused')),
    is_over boolean GENERATED ALWAYS AS (state IN ('ended', 'deleted', 'refused')) STORED,
    reason text,
    refusal jsonb, -- of the booking, or of the last change
    tries integer NOT NULL DEFAULT 0,
    changing boolean NOT NULL DEFAULT false,
    deadline timestamptz,
    retry_at timestamptz,
    avoided jsonb NOT NULL DEFAULT '[]', -- ids of sites
    UNIQUE (user_id, key)
);
CREATE INDEX reservations_live ON reservations (user_id) WHERE NOT is_over;

-- One window of a reservation at one site.
CREATE TABLE parts (
    token text PRIMARY KEY,
    reservation_id bigint NOT NULL REFERENCES reservations,
    site_id bigint NOT NULL REFERENCES sites,
    want integer NOT NULL,
    start timestamptz NOT NULL,

    -- What the centre orders.
    stage text NOT NULL CHECK (stage IN ('asked', 'standing', 'ended', 'deleted', 'dropped')),
    is_open boolean GENERATED ALWAYS AS (stage IN ('asked', 'standing')) STORED,
    ordered jsonb NOT NULL, -- from, until, nodes, and the sums over those
    earlier jsonb, -- the same, for what stands until the site agrees to a change
    revision bigint NOT NULL,
    charged_until timestamptz,
    trouble text,

    -- What the site has said.
    answered bigint NOT NULL DEFAULT 0, -- the revision
    answer text NOT NULL DEFAULT 'asked',
    enforced_by text NOT NULL DEFAULT 'federation',
    message text,
    released boolean NOT NULL DEFAULT false
);
CREATE INDEX ON parts (reservation_id, start);
CREATE INDEX parts_held_at_site ON parts (site_id) WHERE NOT released;

CREATE TABLE reservation_events (
    reservation_id bigint NOT NULL REFERENCES reservations,
    id bigint GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    event text NOT NULL,
    actor text,
    detail text,
    PRIMARY KEY (reservation_id, id)
);
CREATE INDEX ON reservation_events (at);

-- One version of a template. A job keeps what was made of it, and does not refer to it.
CREATE TABLE applications (
    name text NOT NULL,
    version text NOT NULL,
    is_default boolean NOT NULL DEFAULT false,
    template json NOT NULL, -- what `xml` says
    xml text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (name, version)
);

CREATE TABLE chunks (
    hash text PRIMARY KEY,
    data bytea NOT NULL
);
ALTER TABLE chunks ALTER data SET STORAGE EXTERNAL;
-- The room of removed chunks is soon used again.
ALTER TABLE chunks SET (toast.autovacuum_vacuum_scale_factor = 0.01);

-- Who has shown that they have a chunk's contents. Knowing its hash grants nothing.
CREATE TABLE chunk_holders (
    member_id bigint NOT NULL REFERENCES members,
    hash text NOT NULL REFERENCES chunks,
    PRIMARY KEY (member_id, hash)
);
CREATE INDEX ON chunk_holders (hash);

CREATE TABLE file_sets (
    id text PRIMARY KEY, -- the hash of its owner and its manifest
    member_id bigint NOT NULL REFERENCES members,
    manifest json NOT NULL,
    streams jsonb NOT NULL, -- the manifest's stdout and stderr, by kind
    created_at timestamptz NOT NULL DEFAULT now(),
    bytes bigint NOT NULL, -- of its files
    manifest_bytes integer GENERATED ALWAYS AS (octet_length(manifest::text)) STORED
);

CREATE TABLE file_set_chunks (
    file_set text NOT NULL REFERENCES file_sets,
    hash text NOT NULL REFERENCES chunks,
    member_id bigint NOT NULL, -- the set's
    PRIMARY KEY (file_set, hash)
);
CREATE INDEX ON file_set_chunks (hash, member_id);

-- What the user asked for. Jobs, elements and events name each other, and users, queues and
-- accounts, without foreign keys: none of those is ever deleted, and checks would double the cost.
CREATE TABLE jobs (
    id bigint PRIMARY KEY,
    user_id bigint NOT NULL,
    key text COLLATE "C",
    name text NOT NULL,
    queue_id bigint NOT NULL,
    account_id bigint,
    priority integer NOT NULL,
    request jsonb NOT NULL,
    reservation_id bigint GENERATED ALWAYS AS ((request->>'reservation')::bigint) STORED,
    may_requeue boolean NOT NULL,
    inputs text REFERENCES file_sets,
    spec jsonb NOT NULL, -- all that cannot change, and an array's limit
    submitted_at timestamptz NOT NULL DEFAULT now(),
    expired_at timestamptz, -- when its files, script and variables were removed

    -- Of the spec as it was submitted. A generated column would be planned anew for each statement.
    downloads jsonb, -- its first URLs to fetch
    spec_bytes integer NOT NULL DEFAULT 0,
    script_bytes integer NOT NULL DEFAULT 0, -- with its variables
    retries integer,
    is_array boolean NOT NULL DEFAULT false,
    has_parents boolean NOT NULL DEFAULT false,
    takes_files boolean NOT NULL DEFAULT false,
    abandon_after_s bigint,
    checkpoint_grace_s bigint, -- null: it makes no checkpoints
    notify jsonb
);
-- Spelt so that no other index seems to serve. A plan made while the table was small would else
-- read all of a user's jobs for each key.
CREATE UNIQUE INDEX jobs_by_key ON jobs ((user_id + 0), key) WHERE key IS NOT NULL;
CREATE SEQUENCE job_ids OWNED BY jobs.id;
CREATE INDEX ON jobs (user_id, id);
CREATE INDEX ON jobs (user_id, name);
CREATE INDEX ON jobs (reservation_id) WHERE reservation_id IS NOT NULL;
CREATE INDEX ON jobs (inputs) WHERE inputs IS NOT NULL;

CREATE TABLE arrays (
    job_id bigint PRIMARY KEY REFERENCES jobs,
    size integer NOT NULL,
    most integer, -- at sites at once
    counts jsonb NOT NULL, -- of its elements, by state
    rowless integer NOT NULL, -- how many have no row of their own
    next_index integer NOT NULL DEFAULT 0, -- all below it have one
    started_at timestamptz
) WITH (fillfactor = 50);

CREATE TABLE array_ranges (
    job_id bigint NOT NULL REFERENCES jobs,
    first integer NOT NULL,
    last integer NOT NULL,
    step integer NOT NULL,
    PRIMARY KEY (job_id, last)
);

CREATE TABLE dependencies (
    job_id bigint NOT NULL REFERENCES jobs,
    number integer NOT NULL,
    type text NOT NULL CHECK (type IN ('afterok', 'afterany', 'afternotok', 'after', 'aftercorr')),
    parent_job bigint NOT NULL REFERENCES jobs,
    parent_element integer NOT NULL,
    hands_files boolean NOT NULL,
    PRIMARY KEY (job_id, number)
);
CREATE INDEX ON dependencies (parent_job, parent_element);

-- Unlike a table's checks, those of a domain are not planned anew for each statement.
CREATE DOMAIN job_state AS text CHECK (VALUE IN ('pending', 'held', 'dispatched', 'running',
    'suspended', 'completed', 'failed', 'timeout', 'cancelled'));
CREATE DOMAIN job_wish AS text CHECK (VALUE IN ('none', 'hold', 'requeue', 'cancel', 'preempt',
    'expire', 'unreserve', 'migrate'));
CREATE DOMAIN job_gate AS text CHECK (VALUE IN ('open', 'turn', 'parents'));

-- Where a job stands. One that is no array has the single element -1. For an array that row sums
-- up the others, and row -2 stands for all elements without a row; 'completed' if there is none.
CREATE TABLE elements (
    job_id bigint NOT NULL,
    element integer NOT NULL,
    state job_state NOT NULL,
    wish job_wish NOT NULL DEFAULT 'none', -- what is wanted once the live attempt has ended
    reason text,
    revision bigint NOT NULL DEFAULT 0,
    attempts integer NOT NULL DEFAULT 0,
    token text, -- of the attempt that gave it its state
    restarts integer NOT NULL DEFAULT 0,
    withdrawals integer NOT NULL DEFAULT 0, -- in a row, that the centre did not order
    preemptions integer NOT NULL DEFAULT 0,
    stalled_at bigint NOT NULL DEFAULT 0, -- sites that failed to start it: bit id % 63 of each
    queued_at timestamptz NOT NULL DEFAULT now(), -- its age counts from here
    refused_by jsonb NOT NULL DEFAULT '[]', -- names of sites
    finished_at timestamptz,
    retried integer NOT NULL DEFAULT 0,
    progress integer NOT NULL DEFAULT 0, -- the bits of enum progress

    -- The scheduler knows of a pending one only if its gate is open.
    gate job_gate NOT NULL DEFAULT 'open',
    ready_at timestamptz, -- when it passed a gate
    fence boolean NOT NULL DEFAULT false, -- more of its array may wait behind it, unseen
    cause_job bigint, -- the parent that it waits for, or was cancelled for
    handed text REFERENCES file_sets, -- the job's inputs with its parents' results

    own_request jsonb, -- an element's, in place of its array's
    own_priority integer,
    -- The latest that is whole, until the job completes. The rest counts only beside it.
    checkpoint text REFERENCES file_sets,
    checkpoint_attempt integer,
    checkpoint_number integer, -- within that attempt
    checkpoint_at timestamptz,
    -- Fields that replace those of its request, from a migration until its next start.
    course jsonb NOT NULL DEFAULT '{}',

    -- Only these copies are indexed, so that a plain job's row changes in its page until it ends.
    element_state text GENERATED ALWAYS AS (CASE WHEN element <> -1 THEN state END) STORED,
    pending_gate text
        GENERATED ALWAYS AS (CASE WHEN element <> -1 AND state = 'pending' THEN gate END) STORED,
    PRIMARY KEY (job_id, element)
) WITH (fillfactor = 70);
CREATE INDEX jobs_listed ON elements (job_id) WHERE element = -1;
CREATE INDEX jobs_unfinished ON elements (job_id) WHERE element = -1 AND finished_at IS NULL;
CREATE INDEX elements_by_state ON elements (job_id, element_state, element)
    WHERE element_state IS NOT NULL;
CREATE INDEX elements_in_line
    ON elements (job_id, pending_gate, own_priority DESC NULLS LAST, element)
    WHERE pending_gate IS NOT NULL;
CREATE INDEX elements_unfinished ON elements (job_id, element) WHERE finished_at IS NULL;
CREATE INDEX ON elements (checkpoint) WHERE checkpoint IS NOT NULL;
CREATE INDEX ON elements (handed) WHERE handed IS NOT NULL;

-- An attempt is live until it has an outcome. Its element and its site are never deleted.
CREATE TABLE attempts (
    token text PRIMARY KEY,
    job_id bigint NOT NULL,
    element integer NOT NULL,
    number integer NOT NULL,
    site_id bigint NOT NULL,
    dispatched_at timestamptz NOT NULL DEFAULT now(),
    part text, -- the token of the one that it runs in
    sent_request jsonb, -- an element's, since its array's may change meanwhile
    handed text REFERENCES file_sets, -- in place of its job's inputs

    -- It waits in the site's own queue, from the first or since the site failed to start it.
    parked boolean NOT NULL DEFAULT false,
    queued_at timestamptz, -- while it is in that queue, and not parked
    recalled_at timestamptz,

    -- What it is charged for.
    cpus bigint NOT NULL DEFAULT 0,
    memory_mib bigint NOT NULL DEFAULT 0,
    gpus bigint NOT NULL DEFAULT 0,

    -- It is to give way as soon as the attempt with this token is in the site's queue.
    yields_to text,
    -- For one that preempts: how long it may wait in that queue, and from then on until when.
    patience_s bigint,
    patient_until timestamptz,
    firm boolean NOT NULL DEFAULT false, -- its victims give way even if it starts beside them

    -- What the centre orders.
    want text NOT NULL DEFAULT 'run',
    grace_s bigint, -- null for a victim that is to be suspended
    suspend boolean NOT NULL DEFAULT false,
    signals jsonb NOT NULL DEFAULT '[]',
    follow bigint NOT NULL DEFAULT 0,
    followed_at timestamptz,
    order_number bigint, -- null: its order has changed, and is to be sent
    first_order bigint,  -- the site has the attempt once it acknowledges this order
    sent boolean NOT NULL DEFAULT false, -- the site may have it

    -- What the site has seen.
    phase text NOT NULL DEFAULT 'preparing',
    counted boolean NOT NULL DEFAULT false,
    suspended_at timestamptz, -- while it is
    suspended_for interval NOT NULL DEFAULT '0', -- before that
    local_id text,
    nodes text,
    follow_answered bigint NOT NULL DEFAULT 0,
    started_at timestamptz,
    finished_at timestamptz,
    outcome text,
    exit_code integer,
    signal integer,
    message text,
    peak_memory_kib bigint,
    cpu_ms bigint,
    outputs text REFERENCES file_sets,
    output_error text,
    checkpoint_error text,

    -- For accounting.
    waiting_since timestamptz, -- set at its start
    suspensions int8multirange NOT NULL DEFAULT '{}', -- that are over, in milliseconds
    lost_from timestamptz, -- it was preempted, and no checkpoint has the work since then

    UNIQUE (job_id, element, number)
) WITH (fillfactor = 70);
-- Spelt so that it serves only queries that mean it to. Else a plan made while few attempts were
-- live reads all of it to find a site's.
CREATE UNIQUE INDEX attempts_one_live ON attempts (job_id, element) WHERE num_nulls(outcome) = 1;
CREATE INDEX attempts_live_at_site ON attempts (site_id, order_number) WHERE outcome IS NULL;
CREATE INDEX ON attempts (patient_until) WHERE patient_until IS NOT NULL;
CREATE INDEX ON attempts (queued_at) WHERE queued_at IS NOT NULL;
CREATE INDEX ON attempts (site_id, recalled_at) WHERE recalled_at IS NOT NULL;
CREATE INDEX ON attempts (yields_to) WHERE yields_to IS NOT NULL;
CREATE INDEX ON attempts (outputs) WHERE outputs IS NOT NULL;
CREATE INDEX ON attempts (handed) WHERE handed IS NOT NULL;

-- What the sites have told of the time that the last recovery lacks.
CREATE TABLE recovered_runs (
    token text PRIMARY KEY,
    site_id bigint NOT NULL REFERENCES sites,
    job_id bigint NOT NULL,
    element integer NOT NULL,
    number integer NOT NULL,
    user_name text,
    started boolean NOT NULL,
    outcome text, -- null while it is live
    ended_at timestamptz,
    cancelled boolean NOT NULL,
    name text, -- of a live one, like the next
    request jsonb,
    verdict text CHECK (verdict IN ('kept', 'held', 'unknown_job', 'superseded'))
);
CREATE INDEX ON recovered_runs (job_id, element, token);
CREATE INDEX ON recovered_runs (job_id, element) WHERE verdict IS NULL;
CREATE INDEX ON recovered_runs (job_id) WHERE verdict IS NULL AND outcome IS NULL;

-- The attempts that have licences.
CREATE VIEW loans AS
    SELECT site_id, job_id, phase, coalesce(sent_request, request)->'licences' AS licences
    FROM attempts JOIN jobs ON id = job_id
    WHERE outcome IS NULL AND coalesce(sent_request, request)->'licences' <> '{}';

-- A site has put off a job of this user, who gets no more than `jobs` there for a while.
CREATE TABLE deferrals (
    site_id bigint NOT NULL REFERENCES sites,
    user_id bigint NOT NULL,
    jobs bigint NOT NULL,
    pause interval NOT NULL,
    until timestamptz NOT NULL,
    PRIMARY KEY (site_id, user_id)
);

-- A followed attempt's output, until its result replaces it. Each piece continues the last.
CREATE TABLE live_output (
    token text NOT NULL REFERENCES attempts,
    stream text NOT NULL CHECK (stream IN ('stdout', 'stderr')),
    stop bigint NOT NULL, -- the offset after its last byte
    data bytea NOT NULL,
    PRIMARY KEY (token, stream, stop)
);

CREATE TABLE events (
    job_id bigint NOT NULL,
    element integer NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    event text NOT NULL,
    state text NOT NULL,
    actor text,
    detail text,
    PRIMARY KEY (job_id, element, id)
);

CREATE DOMAIN news AS text CHECK (VALUE IN ('job', 'site', 'attempts', 'nodes', 'ended', 'charter',
    'everything', 'question', 'reservation'));

-- What the scheduler must read again. It deletes each row that it has seen.
-- Changed attempts and nodes are read only when there is a row for their site too.
CREATE TABLE inbox (
    kind news NOT NULL,
    id bigint NOT NULL DEFAULT 0,
    element integer NOT NULL DEFAULT -1,
    keys text[] -- attempts' tokens, or nodes' names. Null: all of the site's nodes
) WITH (vacuum_truncate = false);
ALTER TABLE inbox ALTER keys SET STORAGE EXTERNAL;

-- What is due after a change: a look at a parent's children, at the whole of an array that has
-- parents or at one child, or a supply of an array's elements. Whoever does it deletes the row.
CREATE TABLE reviews (
    kind text NOT NULL CHECK (kind IN ('parent', 'whole', 'child', 'supply')),
    id bigint GENERATED ALWAYS AS IDENTITY,
    job_id bigint NOT NULL,
    element integer NOT NULL DEFAULT -1,
    PRIMARY KEY (kind, id)
);

-- What only the scheduler can answer. The asker deletes the row.
CREATE UNLOGGED TABLE questions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    asked_at timestamptz NOT NULL DEFAULT now(),
    question json NOT NULL,
    taken boolean NOT NULL DEFAULT false,
    answer json
);

-- What a user has at the centre is the sum of their rows. Each connection changes only its own,
-- so that one user's transactions do not wait for each other. Those of ended ones go into row 0.
CREATE TABLE user_totals (
    user_id bigint NOT NULL,
    backend integer NOT NULL,
    waiting_jobs bigint NOT NULL,
    stored_bytes bigint NOT NULL,
    PRIMARY KEY (user_id, backend)
) WITH (fillfactor = 30);

-- A finished job, for as long as more is kept of it than accounting needs.
CREATE TABLE remains (
    job_id bigint PRIMARY KEY,
    stage text NOT NULL DEFAULT 'whole' CHECK (stage IN ('whole', 'releasing', 'history')),
    since timestamptz NOT NULL DEFAULT now(), -- when the centre learnt of its end, or later
    next_element integer NOT NULL DEFAULT -2 -- those below it have let go of their files
);
CREATE INDEX ON remains (stage, since);

-- Sets that nothing may need: a row for each upload, and for each reference that was dropped.
CREATE TABLE loose_sets (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    file_set text NOT NULL,
    uploaded_at timestamptz, -- while such a row stands, the set does
    used_at timestamptz, -- the uploads until then have served their purpose
    since timestamptz NOT NULL DEFAULT '-infinity' -- it is looked at retention.uploads later
);
CREATE INDEX ON loose_sets (since);
CREATE INDEX ON loose_sets (file_set, uploaded_at) WHERE uploaded_at IS NOT NULL;

-- Likewise, chunks that a member has uploaded or had in a set.
CREATE TABLE loose_chunks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    member_id bigint NOT NULL,
    hash text NOT NULL,
    since timestamptz NOT NULL DEFAULT '-infinity'
);
CREATE INDEX ON loose_chunks (since);

CREATE FUNCTION job_id_text(job_id bigint, element integer) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN element < 0 THEN job_id::text ELSE job_id::text || '_' || element::text END;

CREATE FUNCTION from_ms(ms bigint) RETURNS timestamptz LANGUAGE sql IMMUTABLE
    RETURN to_timestamp(nullif(ms, 0) / 1000.0);

CREATE FUNCTION to_ms(moment timestamptz) RETURNS bigint LANGUAGE sql STABLE
    RETURN extract(epoch FROM moment) * 1000;

-- The names of the sites that a queue does not use. In SQL, a function with a subquery would be
-- planned anew for each statement that calls it.
CREATE FUNCTION barred_sites(used jsonb) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$ BEGIN
    RETURN (SELECT coalesce(jsonb_agg(name), '[]') FROM gridspan.members
            WHERE used <> '[]' AND kind = 'site' AND removed_at IS NULL AND NOT used ? name);
END $$;

-- Less the credentials for its URLs, which only its site is given.
CREATE FUNCTION whole_spec(job jobs) RETURNS jsonb LANGUAGE sql STABLE
    RETURN (job.spec - 'credentials')
        || jsonb_build_object('name', job.name, 'priority', job.priority, 'request', job.request);

CREATE FUNCTION element_request(shared jsonb, own jsonb) RETURNS jsonb LANGUAGE sql STABLE
    RETURN coalesce(own - 'reservation'
                    || jsonb_strip_nulls(jsonb_build_object('reservation', shared->'reservation')),
                    shared);

-- The row that stands for an element: its own, or else that of the rest of its array.
CREATE FUNCTION element_at(job bigint, wanted integer) RETURNS SETOF elements
LANGUAGE sql STABLE ROWS 1 BEGIN ATOMIC
    SELECT * FROM elements WHERE job_id = job AND element = wanted
    UNION ALL SELECT * FROM elements WHERE job_id = job AND element = -2 AND (
        SELECT wanted >= first AND (wanted - first) % step = 0 FROM array_ranges
        WHERE job_id = job AND last >= wanted ORDER BY last LIMIT 1)
    LIMIT 1;
END;

-- Rising, and found only as they are read.
CREATE FUNCTION rowless_indices(job bigint, lowest bigint) RETURNS TABLE (element integer)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT n::int FROM (
        SELECT generate_series(first + (greatest(lowest - first, 0) + step - 1) / step * step,
                               last, step) AS n
        FROM (SELECT * FROM array_ranges WHERE job_id = job AND last >= lowest
              ORDER BY last OFFSET 0) ranges) every
    WHERE (SELECT true FROM elements e WHERE job_id = job AND e.element = n::int) IS NULL;
END;

CREATE FUNCTION has_children(job bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$ BEGIN
    RETURN EXISTS (SELECT FROM gridspan.dependencies WHERE parent_job = job);
END $$;

-- Of a dependency, from its parent's progress: 1 started, 2 finished, 4 flawed.
CREATE FUNCTION standing(type text, progress integer) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN type IN ('afterok', 'aftercorr') AND progress & 4 <> 0 THEN 'broken'
                WHEN type = 'after' AND progress & 1 <> 0 THEN 'met'
                WHEN coalesce(progress, 0) & 2 = 0 THEN 'waiting'
                WHEN type = 'afternotok' AND progress & 4 = 0 THEN 'broken'
                ELSE 'met' END;

-- To an array as a whole, an aftercorr parent that has not finished is still awaited.
CREATE FUNCTION parents_of(job bigint, child integer)
RETURNS TABLE (number integer, type text, parent_job bigint, parent_element integer,
               hands_files boolean, parent_state text, standing text)
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT d.number, d.type, d.parent_job, d.element, d.hands_files, p.state,
           CASE WHEN d.type = 'aftercorr' AND child = -1 AND p.finished_at IS NULL THEN 'waiting'
                ELSE standing(d.type, p.progress) END
    FROM (SELECT *, CASE type WHEN 'aftercorr' THEN child ELSE parent_element END AS element
          FROM dependencies WHERE job_id = job) d, element_at(d.parent_job, d.element) p;
END;

-- A broken dependency, or else the unmet one that is likely to be met last. The culprit is the
-- parent, or an element of it that has failed.
CREATE FUNCTION obstacle(job bigint, child integer)
RETURNS TABLE (type text, parent_job bigint, parent_element integer, standing text,
               culprit integer, parent_state text)
LANGUAGE sql STABLE ROWS 1 BEGIN ATOMIC
    SELECT o.type, o.parent_job, o.parent_element, o.standing,
           coalesce(bad.element, o.parent_element), coalesce(bad.state, o.parent_state)
    FROM (SELECT * FROM parents_of(job, child) p WHERE p.standing <> 'met'
          ORDER BY p.standing, p.parent_job DESC, p.parent_element DESC LIMIT 1) o
    LEFT JOIN LATERAL (
        SELECT e.* FROM (VALUES (1, 'failed'), (2, 'timeout'), (3, 'cancelled')) ending(n, name),
            LATERAL (SELECT element, state FROM elements WHERE job_id = o.parent_job
                     AND element_state = name ORDER BY element LIMIT 1) e
        WHERE o.standing = 'broken' AND o.parent_element = -1 ORDER BY n LIMIT 1) bad ON true;
END;

-- Its owner, those whom it is shared with, and the users at or under an account that it is.
CREATE FUNCTION may_use(reservation reservations, who bigint) RETURNS boolean LANGUAGE sql STABLE
    RETURN reservation.user_id = who OR reservation.shared_users @> to_jsonb(who) OR EXISTS (
        WITH RECURSIVE above AS (SELECT account_id AS id FROM members WHERE id = who
                                 UNION SELECT parent_id FROM accounts JOIN above USING (id))
        SELECT FROM above WHERE reservation.shared_accounts @> to_jsonb(id));

-- Whichever statement changes jobs, their users' totals, their remains and loose sets follow.
CREATE FUNCTION follow_elements() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$ BEGIN
    WITH change AS (
        SELECT job_id, sum(sign * (state IN ('pending', 'held'))::int) AS waiting,
               sum(sign * (finished_at IS NOT NULL)::int) AS finished
        FROM (SELECT -1 AS sign, job_id, state, finished_at FROM earlier WHERE element = -1
              UNION ALL SELECT 1, job_id, state, finished_at FROM later WHERE element = -1) sides
        GROUP BY job_id),
    ended AS (INSERT INTO remains (job_id) SELECT job_id FROM change WHERE finished > 0
              ON CONFLICT (job_id) DO UPDATE SET since = now()),
    revived AS (DELETE FROM remains
                WHERE job_id = ANY (ARRAY(SELECT job_id FROM change WHERE finished < 0))),
    checkpoints AS (
        SELECT job_id, checkpoint, sum(sign) AS gained, max(checkpoint_at) AS used_at
        FROM (SELECT -1 AS sign, job_id, checkpoint, checkpoint_at FROM earlier
              UNION ALL SELECT 1, job_id, checkpoint, checkpoint_at FROM later) sides
        WHERE checkpoint IS NOT NULL GROUP BY job_id, checkpoint HAVING sum(sign) <> 0),
    dropped AS (INSERT INTO loose_sets (file_set, used_at)
                SELECT checkpoint, used_at FROM checkpoints WHERE gained < 0
                UNION ALL SELECT handed, NULL FROM (SELECT handed FROM earlier
                    WHERE handed IS NOT NULL EXCEPT SELECT handed FROM later) unhanded)
    INSERT INTO user_totals AS t
    SELECT (SELECT user_id FROM jobs WHERE id = job_id), pg_backend_pid(), sum(waiting), sum(bytes)
    FROM (SELECT job_id, waiting, 0 AS bytes FROM change WHERE waiting <> 0
          UNION ALL SELECT job_id, 0, gained * (SELECT bytes + manifest_bytes FROM file_sets
                                                WHERE id = checkpoint) FROM checkpoints) amounts
    GROUP BY 1
    ON CONFLICT (user_id, backend)
    DO UPDATE SET waiting_jobs = t.waiting_jobs + excluded.waiting_jobs,
                  stored_bytes = t.stored_bytes + excluded.stored_bytes;
    RETURN NULL;
END $$;

CREATE TRIGGER follow AFTER UPDATE ON elements REFERENCING OLD TABLE earlier NEW TABLE later
    FOR EACH STATEMENT EXECUTE FUNCTION follow_elements();

-- Whichever statement changes what the scheduler keeps of a live attempt, the inbox names it.
CREATE FUNCTION note_attempts() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO gridspan.inbox (kind, id, keys) SELECT 'attempts', site_id, array_agg(token)
    FROM changed WHERE outcome IS NULL GROUP BY site_id;
    RETURN NULL;
END $$;

CREATE TRIGGER note_new AFTER INSERT ON attempts REFERENCING NEW TABLE changed
    FOR EACH STATEMENT EXECUTE FUNCTION note_attempts();
CREATE TRIGGER note_changed AFTER UPDATE ON attempts REFERENCING OLD TABLE changed
    FOR EACH STATEMENT EXECUTE FUNCTION note_attempts();

CREATE FUNCTION note_element() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO gridspan.inbox (kind, id, keys) SELECT 'attempts', site_id, ARRAY[token]
    FROM gridspan.attempts WHERE token = new.token;
    RETURN NULL;
END $$;

CREATE TRIGGER note_changed AFTER UPDATE ON elements FOR EACH ROW
    WHEN (new.token = old.token AND new.finished_at IS NULL AND (
        (new.wish, new.own_priority, new.preemptions, new.stalled_at, new.queued_at, new.ready_at,
         new.refused_by, new.course) IS DISTINCT FROM
        (old.wish, old.own_priority, old.preemptions, old.stalled_at, old.queued_at, old.ready_at,
         old.refused_by, old.course)))
    EXECUTE FUNCTION note_element();

CREATE FUNCTION note_job() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO gridspan.inbox (kind, id, keys) SELECT 'attempts', site_id, array_agg(token)
    FROM gridspan.attempts WHERE job_id = new.id AND num_nulls(outcome) = 1 GROUP BY site_id;
    RETURN NULL;
END $$;

CREATE TRIGGER note_changed AFTER UPDATE ON jobs FOR EACH ROW WHEN (new.expired_at IS NULL)
    EXECUTE FUNCTION note_job();

-- The job itself if it has expired, or else a parent that has, and whose files it is to be given.
CREATE FUNCTION expired_source(job bigint) RETURNS TABLE (source bigint, removed_at timestamptz)
LANGUAGE sql STABLE ROWS 1 BEGIN ATOMIC
    SELECT j.* FROM (SELECT job AS id UNION ALL SELECT parent_job FROM dependencies
                     WHERE job_id = job AND hands_files) needed,
        LATERAL (SELECT id, expired_at FROM jobs WHERE id = needed.id OFFSET 0) j
    WHERE expired_at IS NOT NULL LIMIT 1;
END;

-- What store/outlook.c remembers is current for as long as these rows stay the same. A change adds
-- one and takes away the earlier ones that no other transaction has, so it waits for none.
CREATE UNLOGGED TABLE stamps (
    member_id bigint NOT NULL, -- a site, or 0 for the rest
    xact xid8 NOT NULL
);

CREATE FUNCTION restamp(member bigint) RETURNS void LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$ BEGIN
    IF NOT EXISTS (SELECT FROM stamps WHERE member_id = member AND xact = pg_current_xact_id()) THEN
        DELETE FROM stamps WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM stamps WHERE member_id = member FOR UPDATE SKIP LOCKED));
        INSERT INTO stamps VALUES (member, pg_current_xact_id());
    END IF;
END $$;

-- A site's status, less what changes with its load.
CREATE FUNCTION lasting_status(status jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE
    RETURN jsonb_build_array(
        status - '{local_queue,cached_inputs,reservations}'::text[] #- '{offer,counters}',
        jsonb_path_query_array(status, '$.offer.counters[*].name'),
        jsonb_path_query_array(status, '$.offer.counters[*].total'));

CREATE FUNCTION stamp_charter() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$ BEGIN
    PERFORM restamp(0);
    RETURN NULL;
END $$;

CREATE FUNCTION stamp_member() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$ BEGIN
    PERFORM restamp(CASE new.kind WHEN 'site' THEN new.id ELSE 0 END);
    RETURN NULL;
END $$;

CREATE FUNCTION stamp_site() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$ BEGIN
    IF (old.adapter, old.paused, old.stopping, old.drained, old.report_number > 0) IS DISTINCT FROM
       (new.adapter, new.paused, new.stopping, new.drained, new.report_number > 0)
       OR old.status <> new.status AND lasting_status(old.status) <> lasting_status(new.status) THEN
        PERFORM restamp(new.id);
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION stamp_node() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$ BEGIN
    PERFORM restamp(coalesce(new.site_id, old.site_id));
    RETURN NULL;
END $$;

CREATE TRIGGER stamp AFTER INSERT OR UPDATE OR DELETE ON settings
    FOR EACH ROW EXECUTE FUNCTION stamp_charter();
CREATE TRIGGER stamp AFTER INSERT OR UPDATE OR DELETE ON queues
    FOR EACH ROW EXECUTE FUNCTION stamp_charter();
CREATE TRIGGER stamp AFTER INSERT OR UPDATE OR DELETE ON accounts
    FOR EACH ROW EXECUTE FUNCTION stamp_charter();
CREATE TRIGGER stamp AFTER INSERT OR UPDATE OR DELETE ON grants
    FOR EACH ROW EXECUTE FUNCTION stamp_charter();
CREATE TRIGGER stamp AFTER INSERT OR UPDATE OR DELETE ON licences
    FOR EACH ROW EXECUTE FUNCTION stamp_charter();
CREATE TRIGGER stamp AFTER INSERT OR UPDATE ON members
    FOR EACH ROW EXECUTE FUNCTION stamp_member();
CREATE TRIGGER stamp AFTER INSERT OR UPDATE OF adapter, paused, stopping, drained, report_number,
    status ON sites FOR EACH ROW EXECUTE FUNCTION stamp_site();
CREATE TRIGGER stamp AFTER INSERT OR DELETE ON nodes FOR EACH ROW EXECUTE FUNCTION stamp_node();
CREATE TRIGGER stamp_size AFTER UPDATE ON nodes FOR EACH ROW
    WHEN ((old.state, old.cpus, old.memory_mib, old.gpus, old.partitions)
       <> (new.state, new.cpus, new.memory_mib, new.gpus, new.partitions))
    EXECUTE FUNCTION stamp_node();

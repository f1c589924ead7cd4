-- Limits and retention.

-- Null: as the federation's setting says.
ALTER TABLE members
    ADD max_waiting_jobs bigint,
    ADD max_storage_mib bigint,
    ADD max_connections bigint,
    ADD max_request_rate bigint,
    ADD storage_full_since timestamptz; -- while it is, none of their jobs starts
CREATE INDEX ON members (id) WHERE storage_full_since IS NOT NULL;

-- What a user has at the centre is the sum of their rows. Each connection changes only its own,
-- so that one user's transactions do not wait for each other. Those of ended ones go into row 0.
CREATE TABLE user_totals (
    user_id bigint NOT NULL,
    backend integer NOT NULL,
    waiting_jobs bigint NOT NULL,
    stored_bytes bigint NOT NULL,
    PRIMARY KEY (user_id, backend)
) WITH (fillfactor = 30);

ALTER TABLE jobs
    ADD expired_at timestamptz, -- when its files, script and variables were removed
    ADD script_bytes integer GENERATED ALWAYS AS (
        coalesce(octet_length(spec->>'script'), octet_length(spec->>'script_base64'), 0)
        + coalesce(octet_length(nullif(spec->'env', '{}')::text), 0)) STORED;

ALTER TABLE file_sets
    ADD bytes bigint NOT NULL, -- of its files
    ADD manifest_bytes integer GENERATED ALWAYS AS (octet_length(manifest::text)) STORED;
ALTER TABLE file_set_chunks ADD member_id bigint NOT NULL; -- the set's

-- The room of removed chunks is soon used again.
ALTER TABLE chunks SET (toast.autovacuum_vacuum_scale_factor = 0.01);

-- To find what still needs a set or a chunk.
CREATE INDEX ON jobs (inputs) WHERE inputs IS NOT NULL;
CREATE INDEX ON elements (handed) WHERE handed IS NOT NULL;
CREATE INDEX ON attempts (handed) WHERE handed IS NOT NULL;
CREATE INDEX ON file_set_chunks (hash, member_id);
CREATE INDEX ON chunk_holders (hash);
CREATE INDEX ON reservation_events (at);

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

-- The job itself if it has expired, or else a parent that has, and whose files it is to be given.
CREATE FUNCTION expired_source(job bigint) RETURNS TABLE (source bigint, removed_at timestamptz)
LANGUAGE sql STABLE ROWS 1 BEGIN ATOMIC
    SELECT j.* FROM (SELECT job AS id UNION ALL SELECT parent_job FROM dependencies
                     WHERE job_id = job AND hands_files) needed,
        LATERAL (SELECT id, expired_at FROM jobs WHERE id = needed.id OFFSET 0) j
    WHERE expired_at IS NOT NULL LIMIT 1;
END;

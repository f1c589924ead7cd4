-- Checkpoints, migration and silent sites.

ALTER TABLE sites ADD silent_since timestamptz; -- while it is; what abandon_after_s counts from

ALTER TABLE jobs
    ADD abandon_after_s bigint GENERATED ALWAYS AS ((spec->>'abandon_after_s')::bigint) STORED,
    ADD checkpoint_grace_s bigint -- null: it makes no checkpoints
        GENERATED ALWAYS AS ((spec->'checkpoint'->>'grace_s')::bigint) STORED;

ALTER TABLE elements
    DROP CONSTRAINT elements_wish_check,
    ADD CHECK (wish IN ('none', 'hold', 'requeue', 'cancel', 'preempt', 'expire', 'unreserve',
                        'migrate')),
    -- The latest that is whole, until the job completes. The rest counts only beside it.
    ADD checkpoint text REFERENCES file_sets,
    ADD checkpoint_attempt integer,
    ADD checkpoint_number integer, -- within that attempt
    ADD checkpoint_at timestamptz,
    -- Fields that replace those of its request, from a migration until its next start.
    ADD course jsonb NOT NULL DEFAULT '{}';
CREATE INDEX ON elements (checkpoint) WHERE checkpoint IS NOT NULL;

ALTER TABLE attempts ADD checkpoint_error text;

-- Its body has the columns that the table had when it was made.
CREATE OR REPLACE FUNCTION element_at(job bigint, wanted integer) RETURNS SETOF elements
LANGUAGE sql STABLE ROWS 1 BEGIN ATOMIC
    SELECT * FROM elements WHERE job_id = job AND element = wanted
    UNION ALL SELECT * FROM elements WHERE job_id = job AND element = -2 AND (
        SELECT wanted >= first AND (wanted - first) % step = 0 FROM array_ranges
        WHERE job_id = job AND last >= wanted ORDER BY last LIMIT 1)
    LIMIT 1;
END;

-- Accounting and user value. Times that are bigint are milliseconds, and account 0 is none.

ALTER TABLE members ADD home_site_id bigint REFERENCES sites;
ALTER TABLE accounts ADD home_site_id bigint REFERENCES sites;

-- Rows are only added. One without amounts ends the price before it.
CREATE TABLE prices (
    account_id bigint NOT NULL, -- 0, like the next: any
    site_id bigint NOT NULL,
    since timestamptz NOT NULL DEFAULT clock_timestamp(),
    cpu_hour numeric,
    gpu_hour numeric,
    PRIMARY KEY (account_id, site_id, since)
);
CREATE INDEX ON prices (since);

-- Attempts that have ended, and are not yet in the next three tables.
CREATE TABLE unposted (
    token text NOT NULL,
    since timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON unposted (since);

-- Days in accounting.zone as it was at each posting, so they may overlap.
CREATE TABLE usage_days (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    start bigint NOT NULL,
    stop bigint NOT NULL,
    UNIQUE (start, stop)
);

-- A stretch of an attempt within one day. It is read only if a report's period splits that day.
CREATE TABLE spells (
    user_id bigint NOT NULL,
    account_id bigint NOT NULL,
    site_id bigint NOT NULL,
    home_id bigint NOT NULL, -- 0: none
    start bigint NOT NULL,
    stop bigint NOT NULL,
    cpus bigint NOT NULL,
    gpus bigint NOT NULL,
    wait_ms bigint, -- only in an attempt's first
    day_id integer NOT NULL,
    lost boolean NOT NULL,
    preemption boolean NOT NULL, -- it has no length, and marks that moment
    rate numeric NOT NULL -- for an hour
);
CREATE INDEX ON spells (day_id, user_id);

-- The sums of those.
CREATE TABLE usage_totals (
    day_id integer NOT NULL,
    user_id bigint NOT NULL,
    account_id bigint NOT NULL,
    site_id bigint NOT NULL,
    home_id bigint NOT NULL,
    cpu_ms bigint NOT NULL,
    gpu_ms bigint NOT NULL,
    lost_cpu_ms bigint NOT NULL,
    lost_gpu_ms bigint NOT NULL,
    attempts bigint NOT NULL,
    wait_ms bigint NOT NULL,
    max_wait_ms bigint,
    preemptions bigint NOT NULL,
    judged bigint NOT NULL, -- attempts that completed or timed out
    reliability double precision NOT NULL, -- the sum over those
    charge numeric NOT NULL, -- rate times milliseconds, which is exact where an amount is not
    PRIMARY KEY (day_id, user_id, account_id, site_id, home_id)
) WITH (fillfactor = 90);

-- The hierarchy of user value, as it was read and weighed.
CREATE TABLE value_criteria (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    criteria json NOT NULL
);

CREATE TABLE value_scores (
    kind text NOT NULL CHECK (kind IN ('user', 'account')),
    holder_id bigint NOT NULL,
    criterion text NOT NULL,
    score double precision NOT NULL,
    PRIMARY KEY (kind, holder_id, criterion)
);

-- An account, at distance 0, and those above it.
CREATE FUNCTION accounts_above(account bigint) RETURNS TABLE (id bigint, distance integer)
LANGUAGE sql STABLE ROWS 3 BEGIN ATOMIC
    WITH RECURSIVE above AS (
        SELECT a.id, parent_id, 0 AS distance FROM accounts a WHERE a.id = account
        UNION ALL SELECT a.id, a.parent_id, distance + 1
        FROM above, LATERAL (SELECT * FROM accounts WHERE id = above.parent_id OFFSET 0) a)
    SELECT above.id, above.distance FROM above;
END;

-- The user's, or else that of the nearest account that has one; or 0.
CREATE FUNCTION home_of(who bigint, account bigint) RETURNS bigint LANGUAGE sql STABLE
    RETURN coalesce((SELECT home_site_id FROM members WHERE id = who),
                    (SELECT home_site_id FROM accounts_above(account) above,
                         LATERAL (SELECT * FROM accounts WHERE id = above.id OFFSET 0) a
                     WHERE home_site_id IS NOT NULL ORDER BY distance LIMIT 1), 0);

-- The name of the nearest account, at or above this one, whose budget is used up.
CREATE FUNCTION exhausted_above(account bigint) RETURNS TABLE (name text)
LANGUAGE sql STABLE ROWS 1 BEGIN ATOMIC
    SELECT a.name FROM accounts_above(account) above,
        LATERAL (SELECT * FROM accounts WHERE id = above.id OFFSET 0) a
    WHERE exhausted ORDER BY distance LIMIT 1;
END;

-- The nearest account's price counts, and of two for one account, that for the site.
CREATE FUNCTION price_at(account bigint, site bigint, moment timestamptz)
RETURNS TABLE (cpu_hour numeric, gpu_hour numeric) LANGUAGE sql STABLE ROWS 1 BEGIN ATOMIC
    SELECT p.cpu_hour, p.gpu_hour
    FROM (SELECT * FROM accounts_above(account) UNION ALL SELECT 0, NULL) a,
        (VALUES (site), (0)) s(id),
        LATERAL (SELECT * FROM prices WHERE (account_id, site_id) = (a.id, s.id) AND since <= moment
                 ORDER BY since DESC LIMIT 1) p
    WHERE p.cpu_hour IS NOT NULL ORDER BY a.distance NULLS LAST, s.id DESC LIMIT 1;
END;

CREATE FUNCTION money_of(charge numeric) RETURNS numeric LANGUAGE sql IMMUTABLE
    RETURN div(coalesce(charge, 0) + 180, 360) * 0.0001;

-- The attempts that reports must work out for themselves. Unless `who` is 0, those that run are
-- found through that user's recent jobs, so others' cost nothing.
CREATE FUNCTION open_tokens(who bigint) RETURNS text[] LANGUAGE sql STABLE
    RETURN ARRAY(SELECT token FROM attempts
                 WHERE who = 0 AND outcome IS NULL AND started_at IS NOT NULL
                 UNION ALL SELECT a.token FROM jobs j, LATERAL (
                     SELECT token FROM attempts
                     WHERE job_id = j.id AND num_nulls(outcome) = 1 AND started_at IS NOT NULL
                     OFFSET 0) a
                 WHERE j.user_id = who
                     AND j.id >= (SELECT min(job_id) FROM attempts WHERE num_nulls(outcome) = 1)
                 UNION ALL SELECT token FROM unposted);

-- The time that these attempts have run, of one user unless `who` is 0. The first spell of each
-- lasts until it was first suspended or began to be lost, and may have no length.
CREATE FUNCTION spells_of(tokens text[], who bigint)
RETURNS TABLE (user_id bigint, account_id bigint, site_id bigint, home_id bigint, start bigint,
               stop bigint, cpus bigint, gpus bigint, wait_ms bigint, lost boolean,
               preemption boolean, rate numeric, reliability double precision)
LANGUAGE sql STABLE BEGIN ATOMIC
    WITH runs AS MATERIALIZED (
        SELECT j.user_id, coalesce(j.account_id, 0) AS account_id, a.site_id, a.cpus, a.gpus,
               to_ms(started_at) AS start,
               to_ms(greatest(coalesce(finished_at, suspended_at, now()), started_at)) AS stop,
               to_ms(least(waiting_since, started_at)) AS waiting_since, suspensions,
               CASE WHEN lost_from IS NOT NULL THEN to_ms(greatest(lost_from, started_at)) END
                   AS lost_from,
               CASE outcome WHEN 'timeout' THEN 0 WHEN 'completed' THEN
                   least(greatest(extract(epoch FROM finished_at - started_at - suspended_for), 0)
                         / nullif((coalesce(sent_request, request)->>'time_s')::bigint, 0), 1)
               END::float8 AS reliability,
               coalesce((SELECT max(since) FROM prices WHERE since <= started_at), '-infinity')
                   AS priced_at
        FROM unnest(tokens) given(token),
            LATERAL (SELECT * FROM attempts WHERE token = given.token OFFSET 0) a,
            LATERAL (SELECT * FROM jobs WHERE id = a.job_id OFFSET 0) j
        WHERE started_at IS NOT NULL AND who IN (0, j.user_id)),
    -- Homes and prices are looked up once for all runs that share them.
    homes AS MATERIALIZED (
        SELECT *, home_of(o.user_id, o.account_id) AS home_id
        FROM (SELECT DISTINCT runs.user_id, runs.account_id FROM runs) o),
    tariffs AS MATERIALIZED (
        SELECT * FROM (SELECT DISTINCT runs.account_id, runs.site_id, priced_at FROM runs) t
        LEFT JOIN LATERAL price_at(t.account_id, t.site_id, priced_at) ON true)
    SELECT r.user_id, r.account_id, r.site_id, homes.home_id, s.start, s.stop, r.cpus, r.gpus,
           s.wait_ms, s.lost, s.preemption, coalesce(r.cpus * cpu_hour + r.gpus * gpu_hour, 0),
           s.reliability
    FROM runs r JOIN homes USING (user_id, account_id)
        JOIN tariffs USING (account_id, site_id, priced_at),
        LATERAL (SELECT greatest(least(r.stop, lost_from, lower(suspensions)), r.start) AS break) b,
        LATERAL (
            SELECT r.start, break, r.start - waiting_since, false, false, r.reliability
            UNION ALL SELECT lower(span), upper(span), NULL, side.lost, false, NULL
            FROM (VALUES (false, break, greatest(least(r.stop, lost_from), break)),
                         (true, greatest(least(r.stop, lost_from), break), r.stop))
                    side(lost, start, stop),
                unnest(int8multirange(int8range(side.start, side.stop)) - suspensions) span
            WHERE break < r.stop
            UNION ALL SELECT r.stop, r.stop, NULL, false, true, NULL WHERE lost_from IS NOT NULL
        ) s(start, stop, wait_ms, lost, preemption, reliability);
END;

-- The pieces of a spell between rising `edges`. Period N begins at edge N.
CREATE FUNCTION pieces_of(since bigint, until bigint, edges bigint[])
RETURNS TABLE (period integer, start bigint, stop bigint, opens boolean)
LANGUAGE sql IMMUTABLE ROWS 1 BEGIN ATOMIC
    SELECT n, greatest(since, edges[n]), least(until, edges[n + 1]), since >= edges[n]
    FROM (SELECT generate_series(
        greatest(width_bucket(since, edges), 1),
        least(width_bucket(greatest(until - 1, since), edges), cardinality(edges) - 1)) AS n) every;
END;

-- All usage between `edges`, of one user unless `who` is 0, in rows that are still to be summed.
CREATE FUNCTION usage_between(edges bigint[], who bigint)
RETURNS TABLE (period integer, user_id bigint, account_id bigint, site_id bigint, home_id bigint,
               cpu_ms bigint, gpu_ms bigint, lost_cpu_ms bigint, lost_gpu_ms bigint,
               attempts bigint, wait_ms bigint, max_wait_ms bigint, preemptions bigint,
               charge numeric)
LANGUAGE sql STABLE BEGIN ATOMIC
    WITH days AS MATERIALIZED (
        SELECT id, width_bucket(start, edges) AS period,
               width_bucket(start, edges) = width_bucket(stop - 1, edges) AS whole
        FROM usage_days WHERE stop > edges[1] AND start < edges[cardinality(edges)])
    SELECT days.period, t.user_id, t.account_id, t.site_id, t.home_id, t.cpu_ms, t.gpu_ms,
           t.lost_cpu_ms, t.lost_gpu_ms, t.attempts, t.wait_ms, t.max_wait_ms, t.preemptions,
           t.charge
    FROM days, LATERAL (
        SELECT * FROM usage_totals u WHERE day_id = days.id AND u.user_id BETWEEN who
        AND coalesce(nullif(who, 0), 9223372036854775807) OFFSET 0) t
    WHERE whole
    UNION ALL
    SELECT p.period, s.user_id, s.account_id, s.site_id, s.home_id, ms * cpus, ms * gpus,
           ms * cpus * lost::int, ms * gpus * lost::int,
           (opens AND s.wait_ms IS NOT NULL)::int::bigint, coalesce(s.wait_ms * opens::int, 0),
           CASE WHEN opens THEN s.wait_ms END, preemption::int::bigint, ms * rate
    FROM (SELECT posted.* FROM days, LATERAL (
              SELECT u.user_id, u.account_id, u.site_id, u.home_id, start, stop, cpus, gpus,
                     u.wait_ms, lost, preemption, rate
              FROM spells u WHERE day_id = days.id AND u.user_id BETWEEN who
              AND coalesce(nullif(who, 0), 9223372036854775807) OFFSET 0) posted
          WHERE NOT whole
          UNION ALL SELECT o.user_id, o.account_id, o.site_id, o.home_id, start, stop, cpus, gpus,
                           o.wait_ms, lost, preemption, rate
          FROM spells_of(open_tokens(who), who) o) s,
        pieces_of(s.start, s.stop, edges) p, LATERAL (SELECT p.stop - p.start AS ms) length;
END;

-- A site's load at the start of a minute, and later the means over an hour.
CREATE TABLE load_samples (
    site_id bigint NOT NULL REFERENCES sites,
    at timestamptz NOT NULL,
    samples integer NOT NULL, -- how many minutes it stands for
    cpus real NOT NULL,
    cpus_busy real NOT NULL,
    cpus_grid real NOT NULL,
    gpus real NOT NULL,
    gpus_busy real NOT NULL,
    jobs real NOT NULL,
    is_hour boolean NOT NULL DEFAULT false,
    PRIMARY KEY (site_id, at)
);
CREATE INDEX ON load_samples (is_hour, at);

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

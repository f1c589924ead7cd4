"""The database: setting up, migrations, restarts and a full disk."""
import concurrent.futures
import os
import re

import psycopg2
import pytest

from harness import ROOT, UNPRIVILEGED, program, run, until
from harness.played import PlayedSite, bundle, node, submit
from harness.processes import give

URL = "https://127.0.0.1:1"


def metasched(*args, **options):
    return run(program("grid-metasched"), *args, **options)


@pytest.fixture(scope="module")
def postgres(module_lab):
    return module_lab.postgres()


def database(postgres, name, options=""):
    postgres.sql(f"CREATE ROLE {name} LOGIN")
    postgres.sql(f"CREATE DATABASE {name} OWNER {name} {options}")
    return f"postgresql:///{name}?host={postgres.folder}&user={name}"


def test_migrations_are_numbered_without_gaps():
    names = sorted(path.name for path in (ROOT / "metasched/store/migrations").iterdir())
    assert [int(name[:4]) for name in names] == list(range(1, len(names) + 1))


def test_init_needs_only_an_ordinary_role_and_many_at_once_make_one_federation(postgres, lab):
    url, command = database(postgres, "ordinary"), program("grid-metasched")

    def init(_):
        return run(command, "init", "--database", url, "--url", URL, "--json", status=None,
                   env={"XDG_CONFIG_HOME": lab.folder()})

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(init, range(4)))
    assert sorted(done.returncode for done in results) == [0, 1, 1, 1]
    assert sum('"already_exists"' in done.stderr for done in results) == 3


def test_init_says_what_is_wrong_and_leaves_nothing(postgres, folder):
    latin = database(postgres, "latin", "TEMPLATE template0 ENCODING 'LATIN1'")
    for url, address, status, words in [
        (latin, URL, 1, "encoding is not UTF8"),
        (latin, "http://grid.example.org", 1, "is not a centre's URL"),
        ("mysql://x", URL, 1, "URL is not valid"),
        (latin.replace("///latin", "///absent"), URL, 3, '"absent" does not exist'),
    ]:
        assert words in metasched("init", "--database", url, "--url", address, "--config",
                                  folder / "centre.conf", status=status).stderr
        assert not list(folder.iterdir())
    assert "holds no federation" in metasched("api", "--database", latin, status=1).stderr


def test_settings_read_alike_however_they_were_saved_and_unknown_ones_are_named(postgres, folder):
    url, config = database(postgres, "saved"), folder / "centre.conf"
    metasched("init", "--database", url, "--url", URL, "--config", config)
    assert config.stat().st_mode & 0o777 == 0o600
    config.write_bytes(f"\ufeff[Centre]\r\n\r\n  DATABASE={url} \r\n".encode())
    assert metasched("invite", "admin", "--config", config).stdout.startswith("gridspan-user.")
    config.write_text(f"[centre]\ndatabase = {url} # ours\n")
    complaint = metasched("api", "--config", config, status=1).stderr
    assert "line 2: centre.database: a comment must" in complaint
    config.write_text(f"[centre]\ndatabase = {url}\nlissen = 1\n")
    complaint = metasched("api", "--config", config, status=1).stderr
    assert 'line 3: unknown setting "lissen"' in complaint and '"listen"' in complaint


def test_a_newer_schema_is_refused_at_the_start_and_on_reconnecting(lab):
    centre = lab.centre()
    until(lambda: "leads" in centre.scheduler.output())
    centre.sql("INSERT INTO gridspan.migrations (version) VALUES (9999)")
    for command in "api", "scheduler":
        assert "It has version 9999" in centre.metasched(command, status=1).stderr
    centre.postgres.restart()
    assert centre.scheduler.wait() == 1
    assert "newer than this program" in centre.admin.request("GET", "/v1/jobs").body.decode()


def test_every_process_reconnects_after_the_database_restarts(lab):
    centre = lab.centre()
    site = PlayedSite(centre, "site")
    for end in centre.postgres.stop, centre.postgres.kill:
        before = submit(centre.admin)
        end()
        until(lambda: centre.admin.request("GET", "/v1/jobs").code == "unavailable")
        assert str(centre.postgres.folder) not in str(centre.nobody.request("GET", "/v1/authority"))
        centre.postgres.start()
        site.end(before)
        site.end(submit(centre.admin))
    assert centre.api.running() and centre.scheduler.running()
    assert centre.api.stop() == 0 and centre.scheduler.stop() == 0
    for line in (centre.api.output() + centre.scheduler.output()).splitlines():
        assert re.match(r"\d{4}-\d\d-\d\dT[\d:.]{12}Z (info|warning) +job=\S+ site=\S+ \S", line)
    assert f"job={before} site=site attempt 1 ended: completed" in centre.api.output()


def test_the_services_wait_for_a_database_that_is_away(lab):
    centre = lab.centre()
    for part in centre.api, centre.scheduler, centre.postgres:
        part.stop()
    api = lab.daemon("api", *centre.api.argv)
    until(lambda: "waiting" in api.output())
    centre.postgres.start()
    until(lambda: "serves" in api.output())
    assert centre.admin.get("/v1/whoami")["name"] == "olga"


def test_the_database_itself_refuses_a_second_live_attempt(lab):
    centre = lab.centre()
    PlayedSite(centre, "site").order_for(submit(centre.admin))
    with pytest.raises(psycopg2.errors.UniqueViolation, match="attempts_one_live"):
        centre.sql("INSERT INTO gridspan.attempts (token, job_id, element, number, site_id)"
                   " SELECT 'x', job_id, element, 2, site_id FROM gridspan.attempts")


def test_a_full_disk_is_named_and_changes_nothing(lab):
    disk = give(lab.tmpfs("1m"), UNPRIVILEGED)
    centre = lab.centre()
    PlayedSite(centre, "site", node(cpus=1, cpus_free=0))
    centre.sql(f"CREATE TABLESPACE small LOCATION '{disk}'")
    for table in "jobs", "chunks":
        centre.sql(f"ALTER TABLE gridspan.{table} SET TABLESPACE small")
    jobs = [{"command": ["echo", os.urandom(500).hex()]} for _ in range(3000)]
    for path, body in ("/v1/jobs", {"jobs": jobs}), ("/v1/chunks", bundle(os.urandom(1 << 20))):
        reply = centre.admin.request("POST", path, body)
        assert (reply.status, reply.code) == (507, "disk_full")
    assert centre.admin.get("/v1/jobs?all=true")["jobs"] == []
    centre.sql("ALTER TABLE gridspan.jobs SET TABLESPACE pg_default")
    assert len(centre.admin.post("/v1/jobs", {"jobs": jobs})["jobs"]) == 3000


def stop_and_count(centre, query):
    """A connection hands in its statistics when it ends."""
    centre.api.stop()
    centre.scheduler.stop()
    until(lambda: centre.sql("SELECT count(*) FROM pg_stat_activity"
                             " WHERE application_name LIKE 'grid%'") == [(0,)])
    return centre.sql(query)


@pytest.mark.parametrize("analysed", [True, False])
def test_plans_made_for_small_tables_do_not_make_large_requests_quadratic(lab, analysed):
    centre, count = lab.centre(), 3000
    centre.sql("ALTER SYSTEM SET autovacuum = off")
    centre.sql("SELECT pg_reload_conf()")
    site = PlayedSite(centre, "site")
    for turn in range(12):
        job = submit(centre.admin, spec={"key": str(turn)})
        site.end(job)
        site.report(all_nodes=True, nodes=[node()])
        centre.admin.post("/v1/jobs/wait", {"ids": [job]})
        if analysed and turn == 3:
            centre.sql("VACUUM ANALYZE")
    ids = [job["id"] for job in centre.admin.post("/v1/jobs", {"jobs": [
        {"command": ["true"], "key": f"large{i}"} for i in range(count)]})["jobs"]]
    site.order_for(ids[0])
    centre.admin.post("/v1/jobs/cancel", {"ids": ids})
    centre.admin.post("/v1/jobs/wait", {"ids": ids})
    for _ in range(2):
        site.report(all_nodes=True, nodes=[node(f"n{i}") for i in range(count)])
    [(rows_read,)] = stop_and_count(centre, "SELECT (SELECT sum(seq_tup_read)"
                                    " FROM pg_stat_user_tables) +"
                                    " (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)")
    assert count < rows_read < 150 * count


def test_of_a_plain_jobs_changes_of_state_only_its_end_touches_indexes(lab):
    centre = lab.centre()
    site, job = PlayedSite(centre, "site"), submit(centre.admin)
    site.start(job)
    site.end(job)
    assert stop_and_count(centre, "SELECT n_tup_upd, n_tup_hot_upd FROM pg_stat_user_tables"
                          " WHERE relname = 'elements'") == [(3, 2)]

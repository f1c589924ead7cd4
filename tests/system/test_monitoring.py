"""Metrics, health, the example alerts and JSON logs, with the real Prometheus and promtool."""
import json
import re
import shutil
import time
import urllib.request

import pytest
import yaml

from harness import ROOT, program, run, until
from harness.played import PlayedSite, node, submit
from harness.ports import listening

EXAMPLES = ROOT / "docs/examples/prometheus"
RULES = yaml.safe_load((EXAMPLES / "alerts.yml").read_text())["groups"][0]["rules"]
JSON_LOGS = {"GRID_LOG_FORMAT": "json"}


@pytest.fixture(scope="module")
def centre(module_lab):
    centre = module_lab.centre(env=JSON_LOGS)
    centre.set("site.timeout", "1h")
    centre.north = PlayedSite(centre, "north", node(cpus=4, gpus=2, memory_mib=1024))
    centre.operator = centre.add_user("otto", "operator")
    centre.token = centre.operator.grid("token", "add", "prometheus", "--scope",
                                        "monitor").stdout.strip()
    return centre


def ask(centre, path, token=None):
    return centre.nobody.request("GET", path,
                                 headers={"Authorization": f"Bearer {token or centre.token}"})


def scrape(centre):
    """Values by series, without the prefix."""
    lines = ask(centre, "/v1/metrics").body.decode().splitlines()
    return {line.rpartition(" ")[0].removeprefix("gridspan_"): float(line.rpartition(" ")[2])
            for line in lines if line[0] != "#"}


def total(metrics, pattern):
    return sum(value for series, value in metrics.items() if re.fullmatch(pattern, series))


def test_the_metrics_count_jobs_sites_and_cycles(centre):
    first, second = submit(centre.admin, 2, tasks=2)
    centre.north.start(first)
    centre.north.start(second)
    submit(centre.admin, 3, tasks=4)
    submit(centre.admin, spec={"hold": True})
    centre.north.end(first, "failed", exit_code=1)
    expected = {'queue_jobs_ready{queue="normal"}': 3, 'queue_jobs_running{queue="normal"}': 1,
                'queue_cpus_used{queue="normal"}': 2, 'queue_jobs_ready{queue="urgent"}': 0,
                'site_jobs_running{site="north"}': 1, 'site_cpus{site="north"}': 4,
                'site_gpus{site="north"}': 2, 'site_memory_bytes{site="north"}': 1 << 30,
                'site_state{site="north",state="up"}': 1, "jobs_waiting": 4, "users": 2,
                'site_state{site="north",state="paused"}': 0,
                'services{kind="scheduler",state="leading"}': 1}
    until(lambda: expected.items() <= scrape(centre).items())
    metrics = scrape(centre)
    assert total(metrics, r'attempts_ended_total.*"failed"}') == 1
    assert total(metrics, r"attempts_ended_total.*") == 1
    assert total(metrics, r"scheduler_dispatches_total.*") == 2
    assert total(metrics, r"scheduler_leading.*") == 1
    assert total(metrics, r'scheduler_cycle_duration_seconds_bucket.*"\+Inf"}') == total(
        metrics, r"scheduler_cycle_duration_seconds_count.*") > 0
    assert metrics["database_size_bytes"] > 1 << 20
    assert metrics['certificate_expiry_timestamp_seconds{kind="site",name="north"}'] \
        == pytest.approx(time.time() + 365 * 86400, abs=3600)


def test_a_backup_shows(centre, lab):
    assert scrape(centre)["last_backup_timestamp_seconds"] == 0
    centre.metasched("backup", lab.folder() / "backup")
    assert scrape(centre)["last_backup_timestamp_seconds"] == pytest.approx(time.time(), abs=60)


def test_undelivered_notifications_show(centre):
    centre.sql("INSERT INTO notifications (user_id, kind, target, events, counts, since, state,"
               " tries, error, next_at, finished_at)"
               " SELECT 1, 'mail', n, '[]', '{}', now(), state, 3, 'refused',"
               " now() + interval '1d', now() - age::interval"
               " FROM (VALUES (1, 'pending', NULL), (2, 'failed',"
               " '1h'), (3, 'failed', '2h'), (4, 'failed', '2d')) given(n, state, age)")
    assert {'notifications_pending{kind="mail"}': 1, 'notifications_failed{kind="mail"}': 2,
            'notifications_pending{kind="webhook"}': 0, "mail_failing": 1}.items() \
        <= scrape(centre).items()


def test_requests_are_counted_by_pattern_so_no_caller_adds_a_series(centre):
    def probe(number):
        centre.admin.request("GET", f"/v1/jobs/{900 + number}")
        centre.admin.request(f"X{number}", f"/v1/nothing{number}")
        ask(centre, "/v1/whoami", f"wrong{number}")
    probe(0)
    before = scrape(centre)
    for number in (1, 2, 3):
        probe(number)
    after = scrape(centre)
    assert after.keys() == before.keys()
    for series in ('api_requests_total{method="GET",route="/v1/jobs/{id}",code="404"}',
                   'api_request_duration_seconds_count{method="GET",route="/v1/jobs/{id}"}',
                   'api_requests_total{method="other",route="other",code="404"}',
                   "api_refused_sign_ins_total"):
        assert after[series] - before[series] == 3, series


def test_a_long_polls_wait_is_no_latency(centre):
    job = submit(centre.admin, spec={"hold": True})
    centre.admin.post("/v1/jobs/wait", {"ids": [job], "wait_s": 1})
    labels = '{method="POST",route="/v1/jobs/wait"}'
    metrics = scrape(centre)
    assert metrics["api_request_duration_seconds_count" + labels] == 1
    assert 0 < metrics["api_request_duration_seconds_sum" + labels] < 1


def test_the_scrapers_token_opens_nothing_else(centre):
    assert {ask(centre, path).code for path in ("/v1/jobs", "/v1/users", "/v1/audit")} \
        == {"forbidden"}
    assert centre.nobody.request("GET", "/v1/metrics").code == "unauthenticated"


def test_promtool_accepts_the_metrics_and_the_manual_lists_them(centre):
    text = ask(centre, "/v1/metrics").body.decode()
    checked = run("promtool", "check", "metrics", input=text)
    assert checked.stdout + checked.stderr == ""
    exported = set(re.findall(r"^# TYPE gridspan_(\w+)", text, re.M))
    table = (ROOT / "docs/monitoring.md").read_text().partition("## Metrics")[2].partition("\n## ")
    assert exported == {name for cell in re.findall(r"^\| (`.*?) \|", table[0], re.M)
                        for name in re.findall(r"`(\w+)`", cell)}
    alerted = set(re.findall(r"gridspan_(\w+?)(?:_bucket)?\b", " ".join(r["expr"] for r in RULES)))
    assert len(alerted) > 10 and alerted <= exported


def test_each_example_alert_fires_when_it_should_and_only_then():
    run("promtool", "check", "rules", EXAMPLES / "alerts.yml")
    cases = ROOT / "tests/system/alert_cases.yml"
    run("promtool", "test", "rules", cases)
    troubled = yaml.safe_load(cases.read_text())["tests"][1]["promql_expr_test"][0]
    assert set(re.findall(r'alertname="(\w+)"', str(troubled["exp_samples"]))) \
        == {rule["alert"] for rule in RULES}


def test_prometheus_scrapes_with_the_example_settings(centre, lab):
    folder, port = lab.folder("prometheus"), lab.port()
    shutil.copy(EXAMPLES / "alerts.yml", folder)
    (folder / "gridspan.token").write_text(centre.token + "\n")
    shutil.copy(centre.operator.config.with_suffix(".authority.pem"),
                folder / "gridspan-authority.pem")
    (folder / "prometheus.yml").write_text(
        (EXAMPLES / "prometheus.yml").read_text().replace("30s", "1s")
        .replace("grid.example.org:8443", f"127.0.0.1:{centre.port}"))
    lab.daemon("prometheus", "prometheus", f"--config.file={folder}/prometheus.yml",
               f"--storage.tsdb.path={folder}/data", f"--web.listen-address=127.0.0.1:{port}",
               ).await_ready(lambda: listening(port))

    def cpus():
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://127.0.0.1:{port}/api/v1/query?query=gridspan_site_cpus") as r:
                return json.load(r)["data"]["result"]
        except urllib.error.HTTPError:  # while it starts
            return None
    (sample,) = until(cpus)
    assert (sample["metric"]["site"], sample["value"][1]) == ("north", "4")


def test_a_json_log_has_only_objects_even_when_the_program_fails(centre, lab):
    gateway = centre.add_site("desk", "--adapter", "local", env=JSON_LOGS)
    gateway.stop()
    failures = [run(program("grid-metasched"), "api", "--config", "/no\n\"file", status=1,
                    env=JSON_LOGS).stderr,
                run(program("grid-gateway"), "run", "--dir", lab.folder(), status=1,
                    env=JSON_LOGS).stderr]
    logs = [[json.loads(line) for line in text.splitlines()] for text in
            (centre.api.output(), centre.scheduler.output(), gateway.output(), *failures)]
    for log in logs:
        assert log and all(list(line) == ["time", "level", "program", "job", "site", "message"]
                           for line in log)
    assert {"program": "grid-metasched api", "level": "info", "job": None, "site": "desk",
            "message": "olga added site desk"}.items() <= next(
                line for line in logs[0] if line["site"] == "desk").items()
    assert logs[3][0]["level"] == "error" and '/no\n"file' in logs[3][0]["message"]


def test_leadership_health_and_readiness_follow_outages(centre):
    def statuses():
        return [centre.nobody.request("GET", path).status for path in ("/v1/health", "/v1/ready")]
    centre.scheduler.stop()
    until(lambda: scrape(centre)['services{kind="scheduler",state="leading"}'] == 0)
    assert total(scrape(centre), "queue_jobs_ready.*") == 0
    assert statuses() == [200, 200]
    centre.postgres.stop()
    assert statuses() == [200, 503]
    centre.postgres.start()
    assert statuses() == [200, 200]

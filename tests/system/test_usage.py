"""Accounting. Each expected figure is worked out here, from the attempts' own times."""
import collections
import csv
import io
import random
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from harness import openapi, until
from harness.played import PlayedSite, file_set, node, submit

HOUR = timedelta(hours=1)
BERLIN = ZoneInfo("Europe/Berlin")


def moment(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def now():
    return datetime.now(timezone.utc)


class Books:
    """A centre with the played sites north and south. Ada and Bo are in accounts under physics."""

    def __init__(self, lab):
        self.centre = centre = lab.centre()
        self.admin = centre.admin
        centre.set("site.timeout", "1h")
        centre.set("preempt.min_runtime", "0s")
        centre.set("accounting.zone", "Europe/Berlin")
        self.sites = {name: PlayedSite(centre, name, node(cpus=1000, gpus=100))
                      for name in ("north", "south")}
        self.admin.post("/v1/accounts", {"name": "physics", "home_site": "north"})
        self.olga = centre.add_user("otto", "operator")
        self.made = 0

    def member(self, parent="physics", **account):
        """A new user, in a new account of the same name."""
        self.made += 1
        name = f"m{self.made}"
        self.admin.post("/v1/accounts", {"name": name, "parent": parent, **account})
        reply = self.admin.post("/v1/users", {"name": name, "account": name})
        return name, self.centre.enrol(reply["invitation"])

    def start(self, client, site="north", began=None, waited=HOUR, spec=None, **request):
        """A running job. With `began`, it was submitted and dispatched that long ago."""
        job = submit(client, sites=[site], spec=spec, **request)
        self.sites[site].order_for(job)
        if began:
            self.centre.sql("UPDATE elements SET queued_at = %s WHERE job_id = %s",
                            began - waited, job)
            self.centre.sql("UPDATE attempts SET dispatched_at = %s WHERE job_id = %s", began, job)
        self.sites[site].start(job, started_at=(began or now()).isoformat())
        return job

    def ran(self, client, began, ended, site="north", **request):
        job = self.start(client, site, began, **request)
        self.sites[site].end(job, finished_at=ended.isoformat())
        return job

    def await_posting(self):
        self.centre.sql("UPDATE unposted SET since = since - interval '1m'")
        until(lambda: not self.centre.sql("SELECT 1 FROM unposted"))

    def usage(self, client=None, **query):
        path = "/v1/usage?" + "&".join(f"{k.rstrip('_')}={v}" for k, v in query.items())
        reply = (client or self.admin).request("GET", path)
        openapi.check_reply("GET", "/v1/usage", reply)
        return reply.success(path)


@pytest.fixture(scope="module")
def books(module_lab):
    return Books(module_lab)


def hours(start, end, cpus=1):
    return pytest.approx(cpus * (end - start) / HOUR, abs=cpus * 0.003 / 3600)


def test_totals_are_the_sum_over_attempts_across_a_preemption_and_a_months_end(lab):
    federation = lab.federation("desk:local:2")
    for key, value in (("preempt.min_runtime", "0s"), ("preempt.grace", "1s"),
                       ("accounting.zone", "Europe/Berlin")):
        federation.set(key, value)
    victim = federation.submit("--queue", "scavenger", "--cpus", "2", "--", "sh", "-c",
                               "[ $GRID_ATTEMPT != 1 ] || exec sleep 300")
    until(lambda: federation.job(victim)["started_at"])
    # Its first attempt has run since an hour before this month began.
    first = datetime.now(BERLIN).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    federation.sql("CREATE FUNCTION backdate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
                   f" NEW.started_at = '{(first - HOUR).isoformat()}'; RETURN NEW; END $$;"
                   " CREATE TRIGGER backdate BEFORE UPDATE ON attempts FOR EACH ROW"
                   f" WHEN (NEW.job_id = {victim} AND NEW.number = 1) EXECUTE FUNCTION backdate()")
    urgent = federation.submit("--queue", "urgent", "--", "sleep", "0.2")
    jobs = [(2, federation.finish(victim)), (1, federation.finish(urgent))]
    runs = [(cpus, moment(attempt["started_at"]), moment(attempt["finished_at"]))
            for cpus, job in jobs for attempt in job["attempts"]]
    assert [attempt["outcome"] for attempt in jobs[0][1]["attempts"]] == ["cancelled", "completed"]
    this_month = sum(cpus * (end - max(start, first)) / HOUR for cpus, start, end in runs)

    def check():
        report = federation.json("usage", "--by", "month", "--from", "2020")
        before, after = report["usage"]
        assert (before["period"], after["period"]) == (f"{first - HOUR:%Y-%m}", f"{first:%Y-%m}")
        assert (before["cpu_hours"], before["lost_cpu_hours"]) == (2, 2)
        assert after["cpu_hours"] == pytest.approx(this_month, abs=0.01 / 3600)
        assert after["lost_cpu_hours"] == hours(first, runs[0][2], 2)
        assert (before["attempts"], before["preemptions"]) == (1, 0)
        assert (after["attempts"], after["preemptions"]) == (2, 1)
        assert report["total"]["cpu_hours"] == pytest.approx(this_month + 2, abs=0.01 / 3600)
        waits = [runs[1][1] - runs[0][2], runs[2][1] - moment(jobs[1][1]["submitted_at"])]
        assert after["max_wait_s"] == pytest.approx(max(waits).total_seconds(), abs=0.003)
    check()
    until(lambda: not federation.sql("SELECT 1 FROM unposted"))
    check()


def test_attempts_are_split_exactly_in_any_zone_and_at_any_moment(books):
    name, client = books.member()
    chance, runs = random.Random(8), []
    for _ in range(12):  # around the end of March 2025, when Berlin's clocks went forward
        start = moment("2025-03-28T00:00Z") + timedelta(seconds=chance.randrange(5 * 86400))
        runs.append((start, start + timedelta(milliseconds=chance.randrange(3 * 86400_000)),
                     chance.randint(1, 9), chance.randint(0, 2), chance.choice(["north", "south"])))
    runs.append((moment("2025-03-30T22:00Z"), moment("2025-03-30T22:00Z"), 1, 0, "north"))
    for start, end, cpus, gpus, site in runs:
        books.ran(client, start, end, site, cpus_per_task=cpus, gpus=gpus)

    def expected(zone, form, low, high):
        sums = collections.defaultdict(lambda: [0, 0, 0])
        for start, end, cpus, gpus, site in runs:
            if low <= start < high:
                sums[start.astimezone(zone).strftime(form), site][2] += 1
            start, end = max(start, low), min(end, high)
            while start < end:
                local = start.astimezone(zone)
                midnight = datetime.combine(local.date() + timedelta(1), datetime.min.time(), zone)
                stop = min(midnight.astimezone(timezone.utc), end)
                sums[local.strftime(form), site][0] += cpus * (stop - start) / HOUR
                sums[local.strftime(form), site][1] += gpus * (stop - start) / HOUR
                start = stop
        return {key: pytest.approx(value, abs=1e-9) for key, value in sums.items()}

    for _ in ("before", "after"):
        for zone in ("Europe/Berlin", "Asia/Kathmandu", "America/St_Johns"):
            for by, form in (("day", "%Y-%m-%d"), ("month", "%Y-%m")):
                for low, high in (("2025-01-01T00:00Z", "2026-01-01T00:00Z"),
                                  ("2025-03-29T07:13:01.500Z", "2025-04-01T19:00Z")):
                    rows = books.usage(by=f"site,{by}", user=name, zone=zone, from_=low,
                                       to=high)["usage"]
                    assert {(row["period"], row["site"]):
                            [row["cpu_hours"], row["gpu_hours"], row["attempts"]] for row in rows
                            } == expected(ZoneInfo(zone), form, moment(low), moment(high))
        books.await_posting()
    total = books.usage(user=name, from_=2025, to=2025)["total"]
    assert (total["mean_wait_s"], total["max_wait_s"]) == (3600, 3600)


def test_a_change_of_zone_neither_loses_nor_doubles_an_hour(books):
    name, client = books.member()
    for zone in ("Pacific/Auckland", "Europe/Berlin"):
        books.centre.set("accounting.zone", zone)
        books.ran(client, moment("2025-10-25T22:00Z"), moment("2025-10-27T00:00Z"))
        books.await_posting()
    rows = books.usage(user=name, by="day", from_="2025-10", to="2025-10")["usage"]
    assert [(row["period"], row["cpu_hours"]) for row in rows] == [("2025-10-26", 2 * 25),
                                                                   ("2025-10-27", 2 * 1)]


def test_running_time_counts_so_far_and_suspended_time_never(books):
    name, client = books.member()
    site, began = books.sites["north"], now().replace(microsecond=0) - 50 * HOUR
    job = books.start(client, began=began, cpus_per_task=2)

    def used(**query):
        return books.usage(user=name, from_=2020, **query)["total"]["cpu_hours"]
    assert 100 <= used() <= 2 * (now() - began) / HOUR + 1e-6
    site.start(job, suspended=True)
    books.centre.sql("UPDATE attempts SET suspended_at = %s WHERE job_id = %s",
                     began + 10 * HOUR, job)
    assert used() == 20
    before = now()
    site.start(job)
    site.end(job)
    for _ in ("before", "after"):
        assert 20 < used() <= 20 + 2 * (now() - before) / HOUR
        assert used(to=f"{began + 49 * HOUR:%FT%TZ}") == 20
        books.await_posting()


def test_only_work_since_the_last_checkpoint_is_lost(books):
    name, client = books.member()
    site, began = books.sites["north"], moment("2025-05-01T00:00Z")
    files = site.client.post("/v1/filesets", file_set(state=b"1"))["id"]
    for last in ({}, {"checkpoint": {"number": 2, "files": files}}):
        job = books.start(client, began=began,
                          spec={"checkpoint": {"files": ["state"]}})
        site.start(job, checkpoint={"number": 1, "files": files})
        books.centre.sql("UPDATE elements SET checkpoint_at = %s WHERE job_id = %s",
                         began + 7 * HOUR, job)
        site.end(job, "evicted", finished_at=(began + 10 * HOUR).isoformat(), **last)
    job = books.start(client, began=began)
    client.post("/v1/jobs/cancel", {"ids": [job]})
    site.end(job, "cancelled", finished_at=(began + 10 * HOUR).isoformat())
    total = books.usage(user=name, from_=2025)["total"]
    assert (total["cpu_hours"], total["lost_cpu_hours"], total["preemptions"]) == (30, 3, 2)


def test_the_balance_says_what_each_site_gave_and_its_users_took(books):
    began = moment("2024-02-10T00:00Z")
    northerner, southerner, stray = books.member(), books.member(), books.member("")
    assert "home site: south" in books.olga.grid("admin", "user", "set", southerner[0],
                                                 "--home-site", "south").stderr
    for (_, client), site, length in ((northerner, "north", 1), (northerner, "south", 20),
                                      (southerner, "north", 4), (stray, "south", 8)):
        books.ran(client, began, began + length * HOUR, site)
    books.await_posting()

    def balance():
        return {row["site"]: [row[f"{side}_cpu_hours"] for side in ("own", "gave", "took", "net")]
                for row in books.olga.json("usage", "--balance", "--period", "2024-02")["balance"]}
    assert balance() == {"north": [1, 4, 20, -16], "south": [0, 28, 4, 24], None: [0, 0, 8, -8]}
    # A move leaves the past alone, but a first home takes it in.
    books.olga.grid("admin", "user", "set", southerner[0], "--home-site", "north")
    books.olga.grid("admin", "account", "set", stray[0], "--home-site", "south")
    assert balance() == {"north": [1, 4, 20, -16], "south": [8, 20, 4, 16]}
    table = books.olga.grid("usage", "--balance", "--period", "2024-02").stdout.splitlines()
    assert [line.split() for line in table[:2]] == [["SITE", "OWN", "GAVE", "TOOK", "NET"],
                                                    ["north", "1.00", "4.00", "20.00", "-16.00"]]
    books.ran(northerner[1], began - 20 * 24 * HOUR, began - 20 * 24 * HOUR + HOUR / 3600, "south")
    table = books.olga.grid("usage", "--balance", "--period", "2024-01").stdout.splitlines()
    assert table[1].split() == ["north"] + ["0.00"] * 4


def test_a_user_sees_only_their_own(books):
    began = moment("2023-06-01T00:00Z")
    (ada, ada_client), (bo, bo_client) = books.member(budget="5"), books.member(budget="6")
    books.ran(ada_client, began, began + HOUR)
    books.ran(bo_client, began, began + 2 * HOUR)
    books.admin.call("PUT", "/v1/prices", {"account": bo, "cpu_hour": "9"})
    for _ in ("before", "after"):
        assert books.usage(account="physics", from_=2023, to=2023)["total"]["cpu_hours"] == 3
        for zone in ("UTC", "Europe/Berlin"):
            seen = books.usage(ada_client, by="user,day", account="physics", from_=2023, zone=zone)
            assert [(row["user"], row["cpu_hours"]) for row in seen["usage"]] == [(ada, 1)]
        books.await_posting()
    assert ada_client.request("GET", f"/v1/usage?user={bo}").code == "forbidden"
    assert [row["account"] for row in ada_client.get("/v1/budgets")["budgets"]] == [ada]
    assert bo not in [row["account"] for row in ada_client.get("/v1/prices")["prices"]]
    assert bo in [row["account"] for row in bo_client.get("/v1/prices")["prices"]]
    # Whoever is given a removed user's name is not given their past.
    books.admin.call("DELETE", f"/v1/users/{bo}")
    heir = books.centre.enrol(books.centre.invite_user(bo))
    assert books.usage(heir, user=bo, from_=2023)["usage"] == []
    assert books.usage(user=bo, from_=2023)["total"]["cpu_hours"] == 2


def set_price(books, since, *options):
    books.olga.grid("admin", "price", "set", *options)
    books.centre.sql("UPDATE prices SET since = %s WHERE since = (SELECT max(since) FROM prices)",
                     since)


def test_money_is_exact_and_a_new_price_leaves_the_past_alone(books):
    began = moment("2022-01-10T00:00Z")
    parent, _ = books.member()
    name, client = books.member(parent)
    set_price(books, began - 2 * HOUR, "--account", parent, "--cpu-hour", "0.1", "--gpu-hour", "2")
    set_price(books, began - HOUR, "--account", parent, "--site", "south",
              "--cpu-hour", "90000000000.000001")
    for _ in range(3):
        books.ran(client, began, began + HOUR / 3)
    books.ran(client, began, began + 100 * HOUR, "south")
    running = books.start(client, began=began, cpus_per_task=2, gpus=1)
    set_price(books, began + HOUR, "--account", parent, "--cpu-hour", "7")
    books.sites["north"].end(running, finished_at=(began + 10 * HOUR).isoformat())
    books.ran(client, began + 2 * HOUR, began + 3 * HOUR, gpus=1)
    books.olga.grid("admin", "price", "remove", "--account", parent, "--site", "south")
    for _ in ("before", "after"):
        report = books.usage(user=name, by="site", from_=2022)
        assert [Decimal(row["cost"]) for row in report["usage"]] == [
            Decimal("0.1") + Decimal("22") + Decimal("9"), Decimal("9000000000000.0001")]
        books.await_posting()
    assert [(row["site"], row["cpu_hour"], row["gpu_hour"]) for row in books.olga.json("prices")
            if row["account"] == parent] == [(None, "7", "2")]


def test_an_exhausted_budget_stops_new_work_and_says_so(books):
    parent, _ = books.member(budget="10")
    name, client = books.member(parent)
    set_price(books, moment("2021-01-01T00:00Z"), "--account", parent, "--cpu-hour", "1")
    waiting = submit(client, spec={"hold": True, "key": "once"}, sites=["north"])
    running = books.start(client, began=now() - 11 * HOUR)
    message = f'the budget of account "{parent}" is used up'
    dry_run = {"jobs": [{"command": ["true"]}], "dry_run": True}
    until(lambda: client.request("POST", "/v1/jobs", dry_run).code == "over_limit")
    error = client.request("POST", "/v1/jobs", {"jobs": [{"command": ["true"]}]}).json["error"]
    assert error["message"] == message and name in error["detail"]
    assert submit(client, spec={"hold": True, "key": "once"}, sites=["north"]) == waiting
    client.post("/v1/jobs/release", {"ids": [waiting]})
    why = client.get(f"/v1/jobs/{waiting}/why")
    assert (why["state"], why["reason"]) == ("pending", message)
    assert message in [site["reason"] for site in why["forecast"]["sites"]]
    assert client.get(f"/v1/jobs/{running}")["state"] == "running"
    assert "used up" in books.olga.grid("budgets").stdout
    books.olga.grid("admin", "account", "set", parent, "--budget", "100.50")
    books.sites["north"].order_for(waiting)
    [budget] = client.get("/v1/budgets")["budgets"]
    assert 11 <= Decimal(budget["spent"]) < Decimal("11.1") and not budget["exhausted"]
    assert Decimal(budget["spent"]) + Decimal(budget["remaining"]) == Decimal("100.50")


def test_a_job_whose_budget_is_used_up_is_not_stopped_to_move(books, lab):
    (name, poor), (_, rich) = books.member(), books.member()
    site, saving = books.sites["north"], {"checkpoint": {"files": ["state"]}}
    books.admin.post("/v1/sites/south/drain")
    stays, leaves = (submit(client, spec=saving) for client in (poor, rich))
    for job in (stays, leaves):
        site.start(job)
    books.admin.post("/v1/sites/south/resume")
    books.olga.grid("admin", "account", "set", name, "--budget", "0")
    assert (f'the budget of account "{name}" is used up, so it would not start again'
            in books.olga.grid("migrate", stays, status=1).stderr)
    lab.callback(books.admin.post, "/v1/sites/north/resume")
    books.admin.post("/v1/sites/north/drain")

    def asked(job):
        return "migrate_asked" in [event["event"]
                                   for event in books.admin.get(f"/v1/jobs/{job}")["history"]]
    until(lambda: asked(leaves))
    assert not asked(stays)
    books.olga.grid("admin", "account", "set", name, "--budget", "none")
    until(lambda: asked(stays))


def test_a_users_report_works_out_only_their_own_running_attempts(books):
    (name, client), (_, other) = books.member(), books.member()
    began = now() - 5 * HOUR
    books.start(other, began=began)
    books.start(client, began=began, cpus_per_task=2)
    array = submit(client, spec={"array": "1-3"}, sites=["north"])
    for element in (1, 2):
        books.sites["north"].start(f"{array}_{element}", started_at=now().isoformat())
    books.await_posting()
    assert books.centre.sql("SELECT cardinality(open_tokens(id)) FROM members WHERE name = %s",
                            name) == [(3,)]
    [everyone] = [row for row in books.usage(from_=2020)["usage"] if row["user"] == name]
    own = books.usage(client, from_=2020)["total"]
    assert own["attempts"] == everyone["attempts"] == 3
    assert own["cpu_hours"] == pytest.approx(everyone["cpu_hours"], abs=0.1)


def test_a_budget_counts_only_its_own_period(books):
    name, client = books.member(budget="5")
    set_price(books, moment("2020-01-01T00:00Z"), "--account", name, "--cpu-hour", "1")
    month = datetime.now(BERLIN).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    year = month.replace(month=1)
    job = books.start(client, began=year - 9 * HOUR)
    books.ran(client, month - 2 * HOUR, month)
    books.sites["north"].end(job, finished_at=year.isoformat())
    for period, spent, renews in (
            ("total", 11, None), ("year", 2 * (month != year), year.replace(year=year.year + 1)),
            ("month", 0, (month + timedelta(32)).replace(day=1))):
        assert f"budget: 5 ({period})" in books.olga.grid("admin", "account", "set", name,
                                                          "--budget-period", period).stderr
        [budget] = client.get("/v1/budgets")["budgets"]
        assert (Decimal(budget["spent"]), budget["exhausted"]) == (spent, spent > 5)
        assert (budget["renews_at"] and moment(budget["renews_at"])) == renews
    assert [name, "physics", "1", "-", "5", "month", "-"] in map(
        str.split, books.olga.grid("admin", "account", "list").stdout.splitlines())
    books.olga.grid("admin", "account", "set", name, "--budget", "0")
    assert client.request("POST", "/v1/jobs", {"jobs": [{"command": ["x"]}]}).code == "over_limit"
    refusal = client.request("POST", "/v1/reservations",
                             {"parts": [{"cpus": 1}], "start": "+1d", "duration_s": 60})
    assert refusal.json["error"]["message"] == f'the budget of account "{name}" is used up'
    books.olga.grid("admin", "account", "set", name, "--budget", "none")
    submit(client, spec={"hold": True})


def test_csv_has_the_figures_and_no_formula(books):
    began = moment("2019-06-01T00:00Z")
    name, client = books.member()
    books.ran(client, began, began + 1.5 * HOUR, gpus=2)
    hostile = '=HYPERLINK("x");+1,2'  # no route lets such a name in
    books.centre.sql("UPDATE accounts SET name = %s WHERE name = %s", hostile, name)
    text = books.olga.grid("usage", "--period", "2019", "--by", "account,month", "--csv").stdout
    assert list(csv.DictReader(io.StringIO(text))) == [{
        "period": "2019-06", "account": "'" + hostile, "cpu_hours": "1.500000",
        "gpu_hours": "3.000000", "attempts": "1", "mean_wait_s": "3600.000000",
        "max_wait_s": "3600.000000", "preemptions": "0", "lost_cpu_hours": "0.000000",
        "lost_gpu_hours": "0.000000", "cost": "0.0000"}]
    table = books.olga.grid("usage", "--period", "2019").stdout.splitlines()
    assert table[1].split() == [name, "1.50", "3.00", "1", "1h", "1h"]


@pytest.mark.parametrize("words, cause", [
    ("usage --balance --site north", "--balance and --site exclude each other"),
    ("usage --by colour", 'cannot report by "colour"'),
    ("usage --by day,month", "at most one of"),
    ("usage --period 2026-02-30", '"2026-02-30" is not a date'),
    ("usage --from 2026-03 --to 2026-01", "must begin before it ends"),
    ("usage --by day --from 1990", "at most 3660 days"),
    ("usage --zone Mars/Olympus", "is not a time zone"),
    ("usage --site atlantis", 'there is no site "atlantis"'),
    ("admin set accounting.zone UTC+2", "is not a time zone"),
    ("admin price set --cpu-hour 0,5", "with a point"),
    ("admin price remove --site north", "there is no such price"),
    ("admin account set physics --budget=-1", "must be an amount"),
    ("admin account set physics --home-site atlantis", 'there is no site "atlantis"')])
def test_bad_input_is_refused_with_its_cause(books, words, cause):
    status = 2 if "exclude" in cause else 1
    assert cause in books.olga.grid(*words.split(), status=status).stderr

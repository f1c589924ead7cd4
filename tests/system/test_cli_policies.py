"""Queues, accounts, shares and forecasts through `grid`."""
import itertools
import json
import re

import pytest

from cli_support import lines_of, refusal, workplace, write
from harness import until

TRUE = ("--hold", "--", "true")


@pytest.fixture(scope="module")
def operator(module_lab):
    return module_lab.federation("a:local:4", "b:local:1")


def admin(operator, line):
    return operator.json("admin", *line.split())


@pytest.fixture(scope="module")
def ann(operator):
    for line in ("account add physics --shares 3", "account add optics --parent physics",
                 "account add biology",
                 "queue add wide --default-cpus 2 --default-time 5m --default-mem-per-cpu 20M"):
        admin(operator, line)
    return operator.login(admin(operator, "user add ann --account optics --shares 2")["invitation"])


@pytest.fixture
def user(ann):
    yield workplace(ann)
    ann.grid("cancel", "--all")
    until(lambda: not ann.client.get("/v1/jobs")["jobs"])


def assert_rows(text, *rows):
    for row in rows:
        assert re.search(f"^{row}", text, re.M), text


def running(user, *args):
    return user.await_state(user.submit(*args, "--", "sleep", "300"), "running")["id"]


def test_queue_and_account_are_chosen_shown_and_changed(operator, user):
    admin(operator, "user grant ann --account biology")
    plain = user.submit(*TRUE)
    batch = lines_of({"command": ["a"]}, {"command": ["b"], "queue": "wide", "account": "biology"})
    filled, own = user.submit("--queue", "scavenger", "--hold", "--batch", "-", input=batch).split()
    assert [(job["queue"], job["account"]) for job in user.json("jobs")] == [
        ("normal", "optics"), ("scavenger", "optics"), ("wide", "biology")]
    assert [job["id"] for job in user.json("jobs", "--queue", "scavenger")] == [filled]
    assert [job["id"] for job in user.json("jobs", "--account", "biology")] == [own]
    assert_rows(user.grid("jobs").stdout, f"{own} +b +ann +biology +wide +held")

    user.grid("modify", plain, "--queue", "scavenger", "--account", "biology")
    user.grid("modify", plain, "--time", "1m")
    assert_rows(user.grid("show", plain).stdout, "Account +biology", "Queue +scavenger")
    assert refusal(user, "modify", plain, "--queue", "urgent")["code"] == "forbidden"
    for option, name in itertools.product(("--queue", "--account"), ("nosuch", "a/b")):
        assert name in refusal(user, "submit", option, name, *TRUE)["message"]


def test_a_scripts_home_queue_and_account_are_passed_over(user):
    write(user.folder, {"job.sh": "#!/bin/sh\n#SBATCH -p wide -q urgent -A physics\ntrue\n"})
    done = user.grid("submit", "--json", "--hold", "job.sh")
    assert json.loads(done.stdout).items() >= {"queue": "normal", "account": "optics"}.items()
    assert done.stderr.count("is passed over") == 3 and "--queue" in done.stderr


@pytest.mark.parametrize("directives, options, cpus", [
    ("-J x", [], 2), ("-N1", [], 2), ("-J x", ["--cpus", "1"], 1), ("-c1", [], 1), ("-n1", [], 1),
    ("-n3", [], 3)])
def test_a_queues_defaults_fill_in_only_what_is_unsaid(user, directives, options, cpus):
    write(user.folder, {"job.sh": f"#!/bin/sh\n#SBATCH -H {directives}\ntrue\n"})
    done = user.grid("submit", "--json", "--queue", "wide", *options, "job.sh")
    assert json.loads(done.stdout)["request"].items() >= {
        "cpus": cpus, "time_s": 300, "memory_mib": 20, "memory_per": "cpu"}.items()
    said = "2 CPUs (--cpus), " if cpus == 2 else ""
    assert f"defaults of queue wide: {said}5m (--time), 20M for each CPU (--mem)\n" in done.stderr


def test_one_queues_defaults_are_not_claimed_for_anothers_jobs(user):
    done = user.grid("submit", "--hold", "--batch", "-", input=lines_of(
        {"command": ["true"], "queue": "wide", "cpus": 1, "mem": "9M"}, {"command": ["true"]}))
    assert_rows(done.stderr, r"defaults of queue wide: 5m \(--time\)$", "the other jobs get")


def test_why_and_a_dry_run_say_where_when_and_what_to_change(user):
    blocker = running(user, "--cpus", "3", "--time", "30m")
    wide = user.submit("--cpus", "4", "--time", "10m", "--priority", "1", "--", "true")
    request = ("--site", "a", "--time", "5h", "--", "true")
    dry = user.grid("submit", "--dry-run", *request).stdout
    narrow = user.submit(*request)
    told = user.grid("why", narrow).stdout
    assert_rows(told, f"Job +{narrow}", "State +pending", r"Reason +\w")
    for text in (dry, told):
        assert_rows(text, r"Expected start +\d{4}-.* \(in 4[01]m\)", "Expected site +a",
                    "Jobs ahead +1", f"a +later .* job {wide} is ahead of it",
                    " +hint: with a --time under", "b +never +- +.", "fairshare +.*physics.*%")
    forecast = user.json("why", wide)["forecast"]
    assert (forecast["expected_site"], forecast["jobs_ahead"]) == ("a", 0)
    assert_rows(user.grid("why", blocker).stdout, "State +running")
    held = user.submit(*TRUE)
    assert f"grid release {held}" in user.grid("why", held).stderr


def test_a_dry_run_counts_the_jobs_that_would_give_way(operator, user):
    operator.set("preempt.min_runtime", "0s")
    victim = running(user, "--cpus", "4")
    until(lambda: "Preempts" in operator.submit("--dry-run", "--queue=urgent", "--cpus=2", "--",
                                                "true"), 10)
    assert user.job(victim)["state"] == "running"


def test_a_dry_run_of_a_batch_says_how_many_it_forecast(user):
    done = user.grid("submit", "--dry-run", "--batch", "-",
                     input=lines_of({"command": ["true"]}) * 21)
    assert re.findall(r"^Job +#(\d+)", done.stdout, re.M) == [str(n) for n in range(1, 21)]
    assert "20 of the 21" in done.stderr


def test_shares_draws_the_tree_with_its_arithmetic(operator, user):
    admin(operator, "user add bob --account physics --shares 3")
    running(user, "--cpus", "2")
    until(lambda: any(node["usage_s"] for node in user.json("shares")["shares"]))
    nodes = {node["name"]: node for node in user.json("shares")["shares"]}
    top = nodes["physics"]["sibling_shares"]
    text = user.grid("shares").stdout
    assert re.search(rf"^physics +account +3/{top} +{300 / top:.1f}% +100.0% .* 1\n"
                     rf"\|- optics +account +1/4 +{75 / top:.1f}% +100.0% .*\n"
                     r"\|  `- ann +user +2/2 .*\n"
                     r"`- bob +user +3/4 +\S+ +0.0% +0.0 +0.0 +0.00 +0$", text, re.M), text
    usage, pledged, standing = map(float, re.search("^physics.*", text, re.M)[0].split()[5:8])
    assert pledged > 0 and standing == pytest.approx((usage + pledged) / 3, abs=0.05)
    assert "CPU-seconds over all sites, with a half-life of 7d" in text


def test_accounts_are_added_changed_and_removed(operator, ann):
    assert "5 shares of biology" in operator.grid(
        "admin", "account", "add", "cells", "--parent", "biology", "--shares", "5").stderr
    assert_rows(operator.grid("admin", "account", "list").stdout, "cells +biology +5")
    assert admin(operator, "account set cells --parent none --description 细胞") == {
        "name": "cells", "parent": None, "shares": 5, "description": "细胞", "home_site": None,
        "budget": None, "budget_period": "total"}
    added = admin(operator, "user add cy --account cells")
    refusal(operator, "admin account remove cells")
    assert admin(operator, "user set cy --account none --shares 4").items() >= {
        "name": added["name"], "account": None, "shares": 4}.items()
    assert admin(operator, "account remove cells") == {"name": "cells"}
    assert "cells" not in [account["name"] for account in admin(operator, "account list")]
    assert refusal(ann, "admin account add mine")["code"] == "forbidden"


def test_every_field_of_a_queue_is_set_shown_and_unset(operator, user):
    amounts = {
        "default-cpus": ("2", 2), "default-time": ("1h30m", 5400),
        "default-mem-per-cpu": ("1.5G", 1536), "max-cpus": ("8", 8), "max-gpus": ("1", 1),
        "max-mem": ("1T", 1 << 20), "max-time": ("48:00:00", 172800),
        "user-max-jobs": ("3", 3), "user-max-cpus": ("16", 16), "user-max-gpus": ("4", 4),
        "account-max-jobs": ("5", 5), "account-max-cpus": ("32", 32), "account-max-gpus": ("6", 6)}
    queue = admin(operator, "queue add all --tier -5 --restricted --preempt suspend --site a,b "
                  "--borrow --description d "
                  + " ".join(f"--{o} {v}" for o, (v, _) in amounts.items()))
    rest = {"name": "all", "tier": -5, "restricted": True, "default": False, "preempt": "suspend",
            "sites": ["a", "b"], "description": "d", "borrows": True}
    keys = [re.sub("time$", "time_s", option.replace("mem", "memory_mib").replace("-", "_"))
            for option in amounts]
    assert queue == {**rest, **{key: value for key, (_, value) in zip(keys, amounts.values())}}
    assert queue == user.json("queues")[-1] == admin(operator, "queue list")[-1]
    assert_rows(user.grid("queues").stdout, r"normal \(default\) +0 +everyone +requeue +all ",
                "all +-5 +by grant +suspend +a, b +2 CPUs, 1536M per CPU, 1h30m "
                "+8 CPUs, 1 GPU, 1T, 2d +3 jobs, 16 CPUs, 4 GPUs +5 jobs, 32 CPUs, 6 GPUs +d$")

    unset = " ".join(f"--{option} none" for option in amounts)
    assert admin(operator, f"queue set all --unrestricted --default --site none {unset}") == {
        **rest, **dict.fromkeys(keys), "restricted": False, "default": True, "sites": []}
    refusal(operator, "admin queue remove all")
    assert_rows(operator.grid("admin", "queue", "set", "normal", "--default").stdout,
                r"normal \(default\)")
    admin(operator, "queue remove all")
    assert "all" not in [each["name"] for each in user.json("queues")]


@pytest.mark.parametrize("line, status, cause", [
    ("queue set normal --max-time 30", 1, "30m"), ("queue set normal --max-mem 4000", 1, "4000M"),
    ("queue set normal --max-gpus 0", 1, "none"), ("queue set normal --tier high", 1, "--tier"),
    ("queue set normal --preempt kill", 1, "suspend"), ("queue set normal --site x", 1, "x"),
    ("queue set normal --restricted --unrestricted", 2, "exclude"), ("queue set wide", 2, "--help"),
    ("account add none", 1, "unsets"), ("account add x --shares 0", 1, "shares"),
    ("account add x --parent nosuch", 1, "nosuch"), ("user ungrant ann user", 1, "revoke"),
    ("user grant ann nosuch", 1, "nosuch"), ("user grant ann urgent --queue wide", 2, "exclude")])
def test_a_bad_change_is_refused_with_the_cause(operator, ann, line, status, cause):
    assert cause in refusal(operator, f"admin {line}", status=status)["text"]


@pytest.mark.parametrize("grant, use", [
    ("urgent", "--queue=urgent"), ("--queue urgent", "--queue=urgent"),
    ("--account physics", "--account=physics"), ("operator", "--queue=urgent")])
def test_a_grant_opens_the_way_until_it_is_taken_back(operator, user, grant, use):
    admin(operator, f"user grant ann {grant}")
    assert user.submit(use, *TRUE)
    assert_rows(operator.grid("admin", "user", "list").stdout, f"ann .*{grant.split()[-1]}")
    admin(operator, f"user ungrant ann {grant}")
    assert refusal(user, "submit", use, *TRUE)["code"] == "forbidden"


def test_json_may_come_before_the_command(operator):
    for words in (["--json", "admin", "queue", "list"], ["admin", "--json", "queue", "list"]):
        assert json.loads(operator.grid(*words).stdout) == operator.json("queues")
    mistyped = operator.grid("--json", "jbos", status=2)
    assert "jbos" in json.loads(mistyped.stderr)["error"]["message"]


def test_without_a_scheduler_forecasts_say_that_there_is_none(operator, user):
    operator.kill("scheduler")
    try:
        asking = [user.popen("why", user.submit("--", "true")),
                  user.popen("submit", "--dry-run", "--", "true"), user.popen("shares")]
        assert [process.wait(60) for process in asking] == [0, 0, 1]
        for process in asking:
            assert "scheduler" in process.stderr.read()
    finally:
        operator.up()

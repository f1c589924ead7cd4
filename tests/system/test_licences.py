"""Licences: counted by the scripts themselves at two real sites, and held at played ones."""
import contextlib

import psycopg2
import pytest

from cli_support import lines_of, refusal
from harness import size, until
from harness.played import PlayedSite, node, submit


@pytest.fixture(scope="module")
def federation(module_lab):
    return module_lab.federation("a:local:2", "b:local:2")


@pytest.fixture(scope="module")
def centre(module_lab):
    centre = module_lab.centre()
    centre.set("site.timeout", "1h")
    return centre


def licence(client, name):
    [found] = [each for each in client.get("/v1/licences")["licences"] if each["name"] == name]
    return found


def why(client, job):
    """The sites' reasons, once the scheduler has had a cycle with the job."""
    forecast = client.get(f"/v1/jobs/{job}/why")["forecast"]
    return {site["name"]: site["reason"] for site in forecast["sites"]} if forecast else {}


def test_scripts_at_two_sites_never_hold_more_than_the_total(federation, folder):
    federation.grid("admin", "licence", "add", "Ansys@server", "--total", "3")
    folder.chmod(0o777)
    log = folder / "log"
    # The first three wait for each other, which shows that all three can be had, on two sites.
    script = (f'echo "$1 $GRID_SITE" >>{log}; until [ $(wc -l <{log}) -ge 3 ]; do sleep 0.02; done;'
              f' sleep 0.1; echo "-$1 $GRID_SITE" >>{log}')
    counts = [1, 1, 1, *[1, 3, 1, 2, 1] * size(3, 40)]
    jobs = federation.submit("--batch", "-", input=lines_of(*(
        {"command": ["sh", "-c", script, "sh", str(count)], "license": f"ansys@SERVER:{count}"}
        for count in counts))).split()
    until(lambda: log.exists() and len(log.read_text().splitlines()) > 6)
    federation.kill("scheduler")
    federation.up()
    federation.grid("wait", *jobs, timeout=600)
    lines = [line.split() for line in log.read_text().splitlines()]
    held = [sum(int(count) for count, _ in lines[:end + 1]) for end in range(len(lines))]
    assert (max(held), held[-1], len(lines)) == (3, 0, 2 * len(counts))
    assert {site for _, site in lines} == {"a", "b"}
    assert licence(federation.client, "ansys@server")["used"] == 0


def test_operators_manage_pools_and_users_see_who_waits(federation):
    user = federation.add_user("una")
    assert refusal(user, "admin licence add", "mine", "--total", "1")["code"] == "forbidden"
    for args, words in [(["x"], "total"), (["x", "--total=-1"], "total"),
                        (["x", "--total=1", "--site=c"], 'no site "c"'),
                        (["a b", "--total=1"], "not a valid name")]:
        assert words in refusal(federation, "admin licence add", *args)["text"]
    federation.grid("admin", "license", "add", "matlab", "--total=2", "--site=b",
                    "--description=Campus pool")
    assert "already" in refusal(federation, "admin licence add", "MATLAB", "--total=1")["message"]
    for args, words in [(["--licence=matlap"], 'Did you mean "matlab"'),
                        (["--licence=matlab:3"], "needs 3 of the licence"),
                        (["--license=matlab:2", "--licence=matlab"], "the federation has 2"),
                        (["--licence=matlab:0"], "--licence"), (["--licence=:2"], "valid name"),
                        (["--licence=matlab", "--site=a"], "It is for: b.")]:
        assert words in refusal(user, "submit", *args, "--", "true")["text"]

    holder = user.submit("--licence=matlab", "--", "sleep", "60")
    assert user.await_state(holder, "running")["site"] == "b"
    waiter = user.submit("--licence=matlab:2", "--", "true")
    assert why(user.client, waiter) == {
        "a": 'the licence "matlab" cannot be used at site "a"',
        "b": 'it waits for 2 of the licence "matlab": 1 in use, of 2'}
    assert user.job(waiter)["reason"] == 'it waits for 2 of the licence "matlab": 1 in use, of 2'
    assert "matlab 2 1 1 1 2 b Campus pool" in " ".join(user.grid("licences").stdout.split())
    assert "2 matlab licences" in user.grid("show", waiter).stdout
    assert "needs it" in refusal(federation, "admin licence remove", "matlab")["message"]
    assert federation.json("admin", "licence", "set", "matlab", "--total=3",
                           "--site=none")["sites"] == []
    assert user.finish(waiter)["state"] == "completed"
    user.grid("cancel", holder)
    user.finish(holder)
    federation.grid("admin", "licence", "remove", "matlab")
    assert "matlab" not in [each["name"] for each in user.json("licenses")]


def test_only_the_end_of_an_attempt_frees_its_licence(centre):
    admin = centre.admin
    admin.post("/v1/licences", {"name": "solver", "total": 1})
    full = PlayedSite(centre, "full", node(cpus_free=0), offer={"max_waiting": 1},
                      local_queue={"running_jobs": 1})
    idle = PlayedSite(centre, "idle")
    holder = submit(admin, sites=["full"], licences={"solver": 1})
    full.order_for(holder)
    waiter = submit(admin, sites=["idle"], licences={"solver": 1})

    def assert_held(stage):
        assert 'licence "solver": 1 in use' in why(admin, waiter)["idle"], stage
        assert admin.get(f"/v1/jobs/{waiter}")["state"] == "pending", stage

    assert_held("parked")
    full.start(holder)
    assert_held("running")
    full.start(holder, suspended=True)
    assert_held("suspended")
    admin.post("/v1/jobs/cancel", {"ids": [holder]})
    assert_held("told to end")
    centre.sql("UPDATE gridspan.sites SET heard_at = now() - interval '2h' WHERE id ="
               " (SELECT id FROM gridspan.members WHERE name = 'full')")
    until(lambda: centre.sql("SELECT 1 FROM gridspan.sites WHERE silent"))
    assert_held("silent")
    centre.scheduler.kill()
    centre.scheduler.start()
    until(lambda: why(admin, waiter))
    assert_held("with another scheduler")
    full.report(attempts=[full.status_of(holder, "exited")])
    assert_held("sending its output")
    full.end(holder, "cancelled")
    idle.end(waiter)


def test_a_lowered_total_starts_nothing_until_enough_have_ended(centre):
    admin = centre.admin
    admin.post("/v1/licences", {"name": "mesh", "total": 3, "sites": []})
    site = PlayedSite(centre, "roomy", node(cpus=8))
    first, second, third, waiter = submit(admin, 4, sites=["roomy"], licences={"mesh": 1})
    site.order_for(third)
    lowered = admin.call("PATCH", "/v1/licences/mesh", {"total": 2})
    assert (lowered["used"], lowered["free"], lowered["waiting"]) == (3, 0, 1)
    site.end(first)
    assert why(admin, waiter)["roomy"] == 'it waits for 1 of the licence "mesh": 2 in use, of 2'
    site.end(second)
    site.order_for(waiter)
    assert licence(admin, "mesh")["used"] == 2


def test_a_total_that_is_lowered_between_a_decision_and_its_commit_holds(centre):
    admin = centre.admin
    admin.post("/v1/licences", {"name": "flow", "total": 2})
    site = PlayedSite(centre, "late", node(cpus_free=0))
    first, second = submit(admin, 2, sites=["late"], licences={"flow": 1})
    with contextlib.closing(psycopg2.connect(centre.database)) as holder:
        holder.cursor().execute(f"SELECT FROM gridspan.elements WHERE job_id = {first} FOR UPDATE")
        site.report(nodes=[node()])
        until(lambda: centre.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"))
        admin.call("PATCH", "/v1/licences/flow", {"total": 1})
    site.order_for(first)
    assert licence(admin, "flow")["used"] == 1
    assert why(admin, second)["late"] == 'it waits for 1 of the licence "flow": 1 in use, of 1'


def test_nothing_stands_idle_for_a_licence_that_a_silent_site_has(centre):
    admin = centre.admin
    admin.post("/v1/licences", {"name": "cad", "total": 2})
    gone, left = PlayedSite(centre, "gone"), PlayedSite(centre, "left")
    gone.start(submit(admin, sites=["gone"], licences={"cad": 1}, time_s=60))
    large = submit(admin, sites=["left"], licences={"cad": 2})
    small = submit(admin, sites=["left"], licences={"cad": 1})
    assert f'the licence "cad" is kept for job {large}' in why(admin, small)["left"]
    gone.report(stopping=True)
    left.end(small)
    admin.post("/v1/sites/gone/abandon")
    left.order_for(large)

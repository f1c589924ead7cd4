"""What the API remembers between requests, and the compact form of a listing.

Requests that follow each other use one connection to the database, and so one memory."""
import contextlib

import psycopg2
import pytest

from harness.played import PlayedSite, node, submit


@pytest.fixture(scope="module")
def centre(module_lab):
    centre = module_lab.centre(scheduler=False)
    centre.set("site.timeout", "1h")
    return centre


def verdict(client, spec=None, **request):
    """The refusal's code, or the note on a job that is taken."""
    reply = client.request("POST", "/v1/jobs", {
        "jobs": [{"command": ["true"], "request": request, "hold": True, **(spec or {})}]})
    return reply.json["jobs"][0].get("note", "") if reply.status == 200 else reply.code


def test_each_change_to_a_site_counts_at_the_next_request(centre):
    def judged(**request):
        return verdict(centre.admin, sites=["north"], **request)

    PlayedSite(centre, "other")
    assert judged() == "unplaceable"
    site = PlayedSite(centre, "north", node(memory_mib=100))
    assert judged() == ""
    for need, change in [({"cpus_per_task": 8}, {"nodes": [node(cpus=8, memory_mib=100)]}),
                         ({"memory_mib": 200}, {"nodes": [node(cpus=8, memory_mib=200)]}),
                         ({"gpus": 1}, {"nodes": [node(cpus=8, memory_mib=200, gpus=1)]}),
                         ({"nodes": 2}, {"nodes": [node("n2")]}),
                         ({"features": ["x"]}, {"status": {"offer": {"features": ["x"]}}}),
                         *(({"counters": {"c": n}}, {"status": {"offer": {"counters": [
                             {"name": "c", "total": n}]}}}) for n in (1, 2))]:
        assert judged(**need) == "unplaceable"
        site.report(**change)
        assert judged(**need) == ""
    site.report(all_nodes=True, nodes=[node()])
    assert judged(nodes=2) == "unplaceable"

    def heard(ago):
        centre.sql(f"UPDATE sites SET heard_at = now() - interval '{ago}'")

    for words, begin, end in [
        ("are down", lambda: site.report(nodes=[node(state="down")]),
         lambda: site.report(nodes=[node()])),
        ("its admin", lambda: site.report(status={"draining": True}),
         lambda: site.report(status={})),
        ("an operator", lambda: centre.admin.post("/v1/sites/north/drain"),
         lambda: centre.admin.post("/v1/sites/north/resume")),
        ("stopped", lambda: site.report(stopping=True), site.report),
        ("yet to report", site.hello, site.connect),
        ("silent", lambda: heard("2h"), lambda: heard("0")),
    ]:
        begin()
        assert words in judged()
        end()
        assert judged() == ""
    centre.admin.post("/v1/sites/north/revoke")
    assert "revoked" in judged()
    centre.admin.call("DELETE", "/v1/sites/north")
    assert judged() == "unplaceable"


def test_each_change_to_the_terms_counts_at_the_next_request(centre):
    PlayedSite(centre, "east")
    user, admin = centre.add_user("una").client, centre.admin
    for change, code in [("grant", ""), ("ungrant", "forbidden")]:
        assert verdict(user, {"queue": "urgent"}) != code
        admin.call("PATCH", "/v1/users/una", {change: {"queue": "urgent"}})
        assert verdict(user, {"queue": "urgent"}) == code
    assert verdict(user, licences={"cad": 1}) == "unplaceable"
    admin.post("/v1/licences", {"name": "cad", "total": 1})
    assert verdict(user, licences={"cad": 1}) == verdict(user, cpus_per_task=2) == ""
    admin.call("PATCH", "/v1/queues/normal", {"max_cpus": 1})
    assert verdict(user, cpus_per_task=2) == "unplaceable"
    admin.call("PATCH", "/v1/queues/normal", {"max_cpus": 0})
    admin.post("/v1/accounts", {"name": "lab"})
    assert verdict(user) == ""
    admin.call("PATCH", "/v1/users/una", {"account": "lab"})
    assert user.get(f"/v1/jobs/{submit(user)}")["account"] == "lab"
    centre.set("job.default_time", "7m")
    assert user.get(f"/v1/jobs/{submit(user)}")["request"]["time_s"] == 420
    admin.call("PATCH", "/v1/accounts/lab", {"budget": "0"})
    assert verdict(user) == "over_limit"


def test_changes_wait_for_no_stamp_and_count_in_whichever_order_they_commit(centre):
    PlayedSite(centre, "south")
    with contextlib.closing(psycopg2.connect(centre.database)) as slow:
        slow.cursor().execute("UPDATE gridspan.queues SET max_cpus = 1 WHERE name = 'scavenger'")
        centre.set("job.default_time", "8m")
        assert verdict(centre.admin, {"queue": "scavenger"}, cpus_per_task=2) == ""
        slow.commit()
    assert verdict(centre.admin, {"queue": "scavenger"}, cpus_per_task=2) == "unplaceable"


def test_submitting_and_listing_read_no_node_when_only_the_load_has_changed(centre):
    site = PlayedSite(centre, "west")
    job = submit(centre.admin)
    site.report(nodes=[node(cpus_free=1)], status={"local_queue": {"waiting_jobs": 3}})
    with contextlib.closing(psycopg2.connect(centre.database)) as obstacle:
        obstacle.cursor().execute("LOCK TABLE gridspan.nodes")
        assert verdict(centre.admin) == ""
        assert centre.admin.get(f"/v1/jobs/{job}")["reason"] == "no scheduler is running"
        assert job in [each["id"] for each in centre.admin.get("/v1/jobs")["jobs"]]


@pytest.mark.parametrize("query", ["all=true", "order=newest", "state=pending&limit=7"])
def test_a_compact_listing_says_what_the_whole_one_does(centre, query):
    user = centre.add_user(f"lister{len(query)}").client
    PlayedSite(centre, f"site{len(query)}")
    first = submit(user)
    for spec in [{}, {"name": "other"}, {"hold": True}, {"priority": 1}, {"queue": "scavenger"},
                 {"request": {"cpus_per_task": 2}}, {"array": "1-3"},
                 {"dependencies": [{"type": "afterok", "job": first}]}]:
        submit(user, 3, spec)
        last = submit(user, 2)
    user.post("/v1/jobs/cancel", {"ids": last})
    whole = user.get(f"/v1/jobs?{query}")
    compact, jobs = user.get(f"/v1/jobs?{query}&compact=true"), []
    for entry in compact["jobs"]:
        jobs.append(entry if "state" in entry else {**jobs[-1], **entry})
    assert {**compact, "jobs": jobs} == whole
    assert {"id"} in [set(entry) for entry in compact["jobs"]]

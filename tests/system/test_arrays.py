"""Arrays and retries, through the API, on sites that the tests play."""
import collections

import pytest

from flow_support import Flow, of
from harness import size
from harness.openapi import check_reply

CPUS = 100
MILLION = 1000000


@pytest.fixture(scope="module")
def shared(module_lab):
    return Flow(module_lab, CPUS)


@pytest.fixture
def flow(shared):
    yield shared
    shared.clear()


def rows(flow, array):
    return flow.centre.sql("SELECT count(*) FROM gridspan.elements WHERE job_id = %s", array)[0][0]


def test_a_million_elements_are_held_released_modified_and_cancelled_with_few_rows(flow):
    array = flow.submit(array=f"1-{MILLION}", array_limit=3, hold=True)
    [listed] = flow.user.get("/v1/jobs")["jobs"]
    assert (listed["id"], listed["state"]) == (array, "held")
    assert listed["array"] == {"indices": f"1-{MILLION}", "limit": 3, "size": MILLION,
                               "counts": {"held": MILLION}}
    assert flow.act("release", array)["changed"] == MILLION
    assert set(flow.settle()) == set(of(array, 1, 2, 3))
    flow.end(f"{array}_1")
    flow.start(f"{array}_2")
    assert flow.modify(array, priority=7)["priority"] == 7
    flow.settle()
    assert flow.counts(array) == {"completed": 1, "running": 1, "dispatched": 2,
                                  "pending": MILLION - 4}
    flow.act("hold", array)
    flow.end(*of(array, 3, 4), outcome="withdrawn")
    assert flow.counts(array) == {"completed": 1, "running": 1, "held": MILLION - 2}

    [job] = flow.act("cancel", array)["jobs"]
    assert (job["state"], job["finished_at"]) == ("running", None)
    assert job["array"]["counts"] == {"completed": 1, "running": 1, "cancelled": MILLION - 2}
    flow.end(f"{array}_2", outcome="cancelled")
    [job] = flow.user.post("/v1/jobs/wait", {"ids": [array], "wait_s": 20})["jobs"]
    assert (job["state"], job["array"]["counts"]) == (
        "cancelled", {"completed": 1, "cancelled": MILLION - 1})
    assert job["started_at"] is None or job["started_at"] <= job["finished_at"]
    assert flow.state(f"{array}_{MILLION}") == "cancelled"
    assert flow.act("cancel", array)["changed"] == 0
    assert rows(flow, array) < 10


def test_an_array_fills_every_site_before_a_younger_job_gets_room(flow):
    flow.centre.scheduler.stop()
    array, younger = flow.batch({"array": f"1-{MILLION}"}, {})
    flow.centre.scheduler.start()
    assert set(flow.settle()) == set(of(array, *range(1, 2 * CPUS + 1)))
    assert [len(site.orders) for site in flow.sites] == [CPUS, CPUS]
    urgent = flow.submit(priority=1)
    flow.end(*of(array, *range(1, 151)))
    assert set(flow.settle()) == {urgent, *of(array, *range(151, 350))}
    assert flow.state(younger) == "pending"
    assert rows(flow, array) < 1000

    forecast = flow.user.get(f"/v1/jobs/{array}/why")["forecast"]
    assert forecast["expected_start"]
    assert {site["verdict"] for site in forecast["sites"]} == {"later"}
    forecast = flow.user.get(f"/v1/jobs/{array}_99999/why")["forecast"]
    assert forecast["expected_start"] is None and len(forecast["sites"]) == 2


def test_two_users_arrays_share_the_room(flow):
    flow.centre.scheduler.stop()
    newcomers = [flow.centre.enrol(flow.centre.invite_user(name)) for name in ("ann", "ben")]
    for client in newcomers:
        flow.batch({"array": "1-5000"}, client=client)
    flow.centre.scheduler.start()
    shares = collections.Counter(order["user"] for order in flow.settle().values())
    assert shares == {"ann": CPUS, "ben": CPUS}


def test_the_limit_holds_across_sites_through_a_modify_a_requeue_and_a_restart(flow):
    array = flow.submit(array="0-999", array_limit=5)
    assert set(flow.settle()) == set(of(array, *range(5)))
    for job in array, f"{array}_700":
        assert "its limit of 5 at once" in flow.user.get(f"/v1/jobs/{job}/why")["reason"]

    flow.modify(array, array_limit=2)
    flow.end(*of(array, 0, 1), outcome="failed")
    assert len(flow.settle()) == 3
    flow.act("requeue", array, states=["failed"])
    flow.end(f"{array}_2", outcome="lost")
    flow.centre.scheduler.restart()
    assert set(flow.settle()) == set(of(array, 3, 4))
    flow.end(*of(array, 3, 4))
    assert set(flow.settle()) == set(of(array, 0, 1))
    assert flow.modify(array, array_limit=150)["array"]["limit"] == 150
    assert len(flow.settle()) == 150 and all(site.orders for site in flow.sites)
    assert flow.modify(array, array_limit=0)["array"]["limit"] is None
    assert len(flow.settle()) == 2 * CPUS


def test_an_element_answers_on_every_route_with_or_without_a_row(flow):
    array = flow.submit(array="200,1-99:2", hold=True, name="odd")
    assert flow.job(array)["array"]["indices"] == "1-99:2,200"
    element = f"{array}_51"
    assert (flow.state(element), flow.history(element)) == ("held", ["submitted"])
    assert flow.user.get(f"/v1/jobs/{element}/output")["state"] == "held"
    assert flow.user.get(f"/v1/jobs/{element}/why")["state"] == "held"
    assert flow.user.post("/v1/jobs/wait", {"ids": [element]})["jobs"][0]["name"] == "odd"
    for client, job in [(flow.user, f"{array}_50"), (flow.user, f"{array}_201"),
                        (flow.user, f"{array}_0"), (flow.other, element)]:
        for route in "", "/why", "/output":
            assert client.request("GET", f"/v1/jobs/{job}{route}").code == "not_found"
        [refused] = client.post("/v1/jobs/cancel", {"ids": [job]})["refused"]
        assert refused["error"]["code"] == "not_found"
    assert flow.other.request("GET", f"/v1/jobs?array={array}").code == "not_found"
    assert rows(flow, array) == 2

    flow.modify(element, request={"cpus_per_task": 3, "time_s": 77})
    flow.act("cancel", f"{array}_200")
    flow.act("release", element, f"{array}_3")
    orders = flow.settle()
    assert {job: order["spec"]["request"]["cpus_per_task"] for job, order in orders.items()} == {
        element: 3, f"{array}_3": 1}
    assert flow.history(element) == ["submitted", "modified", "released", "dispatched"]
    assert flow.counts(array) == {"held": 48, "dispatched": 2, "cancelled": 1}
    flow.start(element)
    flow.user.post(f"/v1/jobs/{array}/signal", {"signal": "USR1"})
    assert {job: order["signals"] for job, order in flow.settle().items()} == {
        element: ["USR1"], f"{array}_3": []}
    for pattern, path in [("/v1/jobs/{id}", f"/{array}"), ("/v1/jobs/{id}", f"/{array}_5"),
                          ("/v1/jobs", f"?array={array}"), ("/v1/jobs", "")]:
        check_reply("GET", pattern, flow.user.request("GET", f"/v1/jobs{path}"))


def test_elements_are_listed_in_pages_and_by_state(flow):
    array = flow.submit(array="0-20:2,31-33", hold=True)
    flow.act("cancel", *of(array, 4, 31))
    flow.act("release", f"{array}_10")
    flow.end(f"{array}_10", outcome="failed")
    expected = {**dict.fromkeys([*range(0, 21, 2), 31, 32, 33], "held"),
                4: "cancelled", 31: "cancelled", 10: "failed"}
    pages, query = [], ""
    while query is not None:
        page = flow.user.get(f"/v1/jobs?array={array}&all=true&limit=3{query}")
        pages += [(job["id"], job["state"]) for job in page["jobs"]]
        query = page["next"] and f"&after={page['next']}"
    assert pages == [(f"{array}_{index}", state) for index, state in expected.items()]
    assert flow.elements(array, "state=failed,cancelled") == {
        4: "cancelled", 10: "failed", 31: "cancelled"}
    assert len(flow.elements(array, "limit=100")) == 11
    assert array in [job["id"] for job in flow.user.get("/v1/jobs?state=failed")["jobs"]]
    assert flow.user.get("/v1/jobs?state=running")["jobs"] == []


def test_only_the_failed_elements_run_again_and_the_array_ends_as_they_do(flow):
    array = flow.submit(array="1-6")
    flow.end(*of(array, 1, 3, 5, 6))
    flow.end(f"{array}_2", outcome="failed")
    assert flow.state(array) == "dispatched"
    flow.end(f"{array}_4", outcome="timeout")
    job = flow.job(array)
    assert (job["state"], job["reason"]) == ("failed", "2 of its 6 elements did not complete")
    [refused] = flow.user.post("/v1/jobs/hold", {"ids": [array]})["refused"]
    assert refused["error"]["message"] == f"cannot hold job {array}: it is failed"

    reply = flow.act("requeue", array, states=["failed", "timeout"])
    assert (reply["changed"], reply["jobs"][0]["finished_at"]) == (2, None)
    assert set(flow.settle()) == set(of(array, 2, 4))
    flow.end(*of(array, 2, 4))
    assert (flow.state(array), flow.counts(array)) == ("completed", {"completed": 6})
    assert flow.history(array) == ["submitted", "failed", "requeue_asked", "completed"]
    assert flow.act("requeue", array)["changed"] == 6


def test_a_modify_reaches_waiting_elements_and_not_those_at_sites(flow):
    array = flow.submit(array="1-3", array_limit=1, request={"time_s": 60})
    flow.settle()
    flow.modify(array, request={"time_s": 600, "cpus_per_task": CPUS})
    assert [flow.job(job)["request"]["time_s"] for job in of(array, 1, 2)] == [60, 600]
    assert sum(flow.centre.site(site.name)["cpus_free"] for site in flow.sites) == 2 * CPUS - 1
    for job, fields, code in [(array, {"queue": "scavenger"}, "wrong_state"),
                              (f"{array}_3", {"name": "mine"}, "invalid_input"),
                              (f"{array}_3", {"array_limit": 2}, "invalid_input")]:
        assert flow.user.request("PATCH", f"/v1/jobs/{job}", fields).code == code
    flow.modify(f"{array}_3", priority=5)
    flow.end(f"{array}_1")
    [(job, order)] = flow.settle().items()
    assert (job, order["spec"]["request"]["time_s"]) == (f"{array}_3", 600)


def test_counts_do_not_visit_finished_elements(flow):
    count = size(600, 20000)
    array = flow.submit(array=f"1-{count}")
    while orders := flow.settle():
        flow.end(*orders)
    assert flow.counts(array) == {"completed": count}
    flow.centre.sql("UPDATE gridspan.elements SET state = 'failed'"
                    " WHERE job_id = %s AND element >= 0", array)
    assert flow.counts(array) == {"completed": count}


@pytest.mark.parametrize("spec, words", [
    ({"array": "5-1"}, '"array" is no list of indices'),
    ({"array": "1-4000001"}, "4000000"),
    ({"array": ""}, "no index is given"),
    ({"array_limit": 3}, "only an array can have an array limit"),
    ({"retries": 101}, "from 0 to 100"),
])
def test_a_faulty_array_is_refused_and_nothing_of_its_batch_stays(shared, spec, words):
    error = shared.refusal({"array": "1-5"}, spec)
    assert words in error["message"] and error["index"] == 1
    assert shared.user.get("/v1/jobs")["jobs"] == []


def test_a_repeated_array_is_the_same_array(flow):
    first, second = (flow.submit(array="1-9", key="study", hold=True) for _ in range(2))
    assert first == second and flow.counts(first) == {"held": 9}


def test_retries_are_used_up_before_a_job_fails_and_each_element_has_its_own(flow):
    job, array = flow.batch({"retries": 3}, {"array": "1-2", "retries": 1})
    for outcome in "failed", "timeout", "out_of_memory":
        flow.end(job, outcome=outcome)
    assert flow.state(job) in ("pending", "dispatched")
    flow.end(job, outcome="failed")
    shown = flow.job(job)
    assert (shown["state"], len(shown["attempts"])) == ("failed", 4)
    details = [event["detail"] for event in shown["history"] if event["event"] == "retried"]
    assert details[0] == "retry 1 of 3: it exited with status 1"
    assert details[1].startswith("retry 2 of 3: it reached its time limit") and len(details) == 3

    flow.end(*of(array, 1, 2), outcome="failed")
    flow.end(f"{array}_1")
    flow.end(f"{array}_2", outcome="failed")
    assert flow.elements(array) == {1: "completed", 2: "failed"}
    flow.act("requeue", job)
    flow.end(job, outcome="failed")
    assert job in flow.settle()

"""Dependencies and parents' files: through the API on played sites, and once on real ones."""
import concurrent.futures
import random

import pytest

from flow_support import FINAL, Flow, after, of
from harness import size, until
from harness.openapi import check_reply
from harness.played import entry, file_set

MILLION = 1000000


@pytest.fixture(scope="module")
def shared(module_lab):
    return Flow(module_lab, 100)


@pytest.fixture
def flow(shared):
    yield shared
    shared.clear()


def states(flow, *jobs):
    flow.settle()
    return [flow.state(job) for job in jobs]


@pytest.mark.parametrize("outcome, expected", [
    ("completed", ["dispatched", "dispatched", "cancelled"]),
    ("failed", ["cancelled", "dispatched", "dispatched"]),
    ("timeout", ["cancelled", "dispatched", "dispatched"]),
])
def test_each_type_waits_for_what_it_says(flow, outcome, expected):
    kinds = ["afterok", "afterany", "afternotok", "after"]
    parent, *children, eager = flow.batch({}, *(after(kind, 0) for kind in kinds))
    assert set(flow.settle()) == {parent}
    assert [flow.job(job)["reason"] for job in (*children, eager)] == [
        f"it waits for job {parent} to {verb}" for verb in ("complete", "finish", "fail", "start")]
    flow.start(parent)
    assert set(flow.settle()) == {parent, eager}
    flow.end(parent, outcome=outcome)
    late = flow.batch(*(after(kind, parent) for kind in kinds[:3]))
    assert states(flow, *children) == states(flow, *late) == expected
    fallen = flow.job(children[expected.index("cancelled")])
    assert fallen["reason"].startswith(f"job {parent} ") and "no longer be met" in fallen["reason"]
    assert [(item["job"], item["standing"]) for item in fallen["dependencies"]] == [
        (parent, "broken")]
    check_reply("GET", "/v1/jobs", flow.user.request("GET", "/v1/jobs"))


def test_one_on_an_array_covers_every_element_finished_or_not(flow):
    array = flow.submit(array="1-4", array_limit=2)
    flow.end(f"{array}_1")
    ok, any_end, not_ok, started, on_last = flow.batch(
        *(after(kind, array) for kind in ("afterok", "afterany", "afternotok", "after")),
        after("afterok", f"{array}_4"))
    assert set(flow.settle()) == set(of(array, 2, 3))
    flow.end(f"{array}_2", outcome="failed")
    flow.start(f"{array}_3")
    assert states(flow, ok, any_end, not_ok, started) == ["cancelled", *["pending"] * 3]
    assert flow.job(ok)["reason"] == (
        f"job {array}_2 failed, so the dependency afterok:{array} can no longer be met")
    flow.end(f"{array}_4")
    assert set(flow.settle()) == {f"{array}_3", started, on_last}
    flow.end(f"{array}_3")
    assert set(flow.settle()) == {started, on_last, any_end, not_ok}


def test_a_dependency_on_an_element_without_a_row_falls_with_the_array(flow):
    array = flow.submit(array=f"1-{MILLION}", hold=True)
    child, sweeper = flow.batch(after("afterok", f"{array}_900"), after("afterany", f"{array}_901"))
    flow.act("cancel", array)
    assert flow.state(child) == "cancelled" and set(flow.settle()) == {sweeper}
    assert flow.act("requeue", f"{array}_899", with_dependants=True)["revived"] == []
    assert flow.act("requeue", f"{array}_900", with_dependants=True)["revived"] == [child]


def test_elements_follow_their_own_parents_and_are_revived_one_by_one(flow):
    first, second, third, stack = flow.batch(
        {"array": "1-4"}, {"array": "1-4", **after("aftercorr", 0)},
        {"array": "1-4", **after("aftercorr", 1)}, after("afterok", 2))
    assert flow.job(f"{second}_3")["reason"] == f"it waits for job {first}_3 to complete"
    assert flow.job(second)["reason"] == f"its elements wait for those of job {first} to complete"
    flow.end(f"{first}_1")
    flow.end(*of(first, 2, 3), outcome="failed")
    assert set(flow.settle()) == {f"{first}_4", f"{second}_1"}
    assert flow.elements(third) == {1: "pending", 2: "cancelled", 3: "cancelled", 4: "pending"}
    assert f"job {second}_2 was cancelled" in flow.job(f"{third}_2")["reason"]

    assert flow.act("requeue", f"{first}_2", with_dependants=True)["revived"] == [
        second, third, stack]
    flow.settle()
    assert flow.elements(third) == {1: "pending", 2: "pending", 3: "cancelled", 4: "pending"}
    assert f"job {third}_3 was cancelled" in flow.job(stack)["reason"]
    flow.act("requeue", first, states=["failed"], with_dependants=True)
    ran = []
    while orders := flow.settle():
        ran += orders
        flow.end(*orders)
    assert ran[-1] == stack and len(ran) == len(set(ran)) == 12
    assert states(flow, first, second, third, stack) == ["completed"] * 4


def test_a_million_corresponding_elements_fall_and_rise_with_their_parents(flow):
    span = {"array": f"1-{MILLION}", "array_limit": 3}
    parent, child = flow.batch(span, {**span, **after("aftercorr", 0)})
    flow.end(f"{parent}_2")
    assert set(flow.settle()) == {*of(parent, 1, 3, 4), f"{child}_2"}
    flow.act("cancel", parent, states=["pending"])
    flow.settle()
    assert flow.counts(child) == {"dispatched": 1, "pending": 3, "cancelled": MILLION - 4}
    flow.end(f"{parent}_3")
    assert f"{child}_3" in flow.settle()
    flow.act("requeue", parent, states=["cancelled"], with_dependants=True)
    flow.end(f"{parent}_5")
    assert f"{child}_5" in flow.settle()
    assert flow.counts(child) == {"dispatched": 3, "pending": MILLION - 3}
    assert flow.centre.sql("SELECT count(*) FROM gridspan.elements WHERE job_id = %s",
                           child)[0][0] < 20


def test_long_chains_and_wide_fans_fall_and_are_revived_whole(flow):
    length = size(400, 20000)
    root, *chain = flow.batch({"hold": True}, *(after("afterok", i) for i in range(length)))
    *fan, join = flow.batch(*[after("afterok", root)] * (length // 2), {"dependencies": [
        {"type": "afterok", "position": i} for i in range(length // 2)]})
    assert flow.settle() == {}
    flow.act("cancel", root)
    flow.settle()
    assert flow.user.get("/v1/jobs")["jobs"] == []
    assert flow.job(chain[-1])["reason"].startswith(f"job {chain[-2]} was cancelled")
    assert flow.act("requeue", root, with_dependants=True)["revived"] == [*chain, *fan, join]
    assert set(flow.settle()) == {root}
    assert states(flow, chain[-1], join) == ["pending"] * 2


def test_only_those_cancelled_for_its_sake_are_revived(flow):
    left, right, on_left, on_right, unwanted = flow.batch(
        {}, {}, after("afterok", 0), after("afterok", 1), after("afterok", 0))
    [operators] = flow.batch(after("afterok", left), client=flow.centre.admin)
    flow.act("cancel", unwanted)
    flow.end(left, right, outcome="failed")
    flow.settle()
    assert flow.act("requeue", right)["revived"] == []
    assert flow.act("requeue", left, with_dependants=True)["revived"] == [on_left]
    assert states(flow, on_left, on_right, unwanted) == ["pending", "cancelled", "cancelled"]
    assert flow.centre.admin.get(f"/v1/jobs/{operators}")["state"] == "cancelled"


def test_a_requeued_parent_is_waited_for_again_until_the_child_starts(flow):
    parent, held, sent, running = flow.batch(
        {}, {"hold": True, **after("afterok", 0)}, after("afterok", 0), after("afterok", 0))
    flow.end(parent)
    flow.start(running)
    flow.act("requeue", parent)
    flow.act("release", held)
    assert {job: order["want"] for job, order in flow.settle().items()} == {
        parent: "run", sent: "withdraw", running: "run"}
    flow.end(sent, outcome="withdrawn")
    assert set(flow.settle()) == {parent, running}
    assert flow.job(sent)["reason"] == f"it waits for job {parent} to complete"
    flow.end(parent)
    assert set(flow.settle()) == {held, sent, running}


def test_dependants_see_a_failure_only_after_the_retries(flow):
    parent, child, rescue = flow.batch({"retries": 1}, after("afterok", 0), after("afternotok", 0))
    flow.end(parent, outcome="failed")
    assert states(flow, parent, child, rescue) == ["dispatched", "pending", "pending"]
    flow.end(parent, outcome="failed")
    assert states(flow, parent, child, rescue) == ["failed", "cancelled", "dispatched"]


def test_a_name_means_ones_unfinished_jobs_or_else_the_latest(flow):
    def parents(*earlier):
        child = flow.batch(*earlier, {"dependencies": [{"type": "afterany", "name": "mesh"}],
                                      "hold": True})[-1]
        return [item["job"] for item in flow.job(child)["dependencies"]], int(child)

    flow.batch({"name": "mesh", "hold": True}, client=flow.other)
    assert 'no job named "mesh"' in flow.refusal(
        {"dependencies": [{"type": "afterok", "name": "mesh"}]})["message"]
    old, one, two = flow.batch(*[{"name": "mesh"}] * 3)
    flow.end(old)
    assert parents()[0] == [one, two]
    flow.end(one, two)
    assert parents()[0] == [two]
    found, child = parents({"name": "mesh"})
    assert found == [str(child - 1)]


def test_unknown_and_unseen_parents_are_refused_and_nothing_is_submitted(flow):
    [theirs] = flow.batch({"hold": True}, client=flow.other)
    array, plain = flow.batch({"array": "1-9:2", "hold": True}, {"hold": True})
    for spec, words in [
        (after("afterok", "999999"), "there is no job 999999"),
        (after("afterok", theirs), f"there is no job {theirs}"),
        ({"parent_inputs": [{"job": theirs}]}, f"there is no job {theirs}"),
        (after("afterok", f"{array}_2"), f"there is no job {array}_2"),
        (after("afterok", 1), "position 1 is no earlier job"),
        (after("afterward", plain), "must be one of"),
        (after("aftercorr", array), "between arrays"),
        ({"array": "1", **after("aftercorr", plain)}, f"job {plain} is none"),
        ({"array": "1-3", **after("aftercorr", array)}, f"job {array} has no element 2"),
        ({"dependencies": [{"type": "afterok", "job": plain, "position": 0}]}, "just one of"),
    ]:
        error = flow.refusal({}, spec)
        assert words in error["message"] and error["index"] == 1
    assert [job["id"] for job in flow.user.get("/v1/jobs")["jobs"]] == [array, plain]


def test_a_graph_repeated_by_key_adds_only_what_is_new(flow):
    graph = [{"key": "a", "hold": True}, {"key": "b", **after("afterok", 0)}]
    ids = flow.batch(*graph)
    *again, new = flow.batch(*graph, {"key": "c", **after("afterok", 1)})
    assert again == ids
    assert [[item["job"] for item in flow.job(job)["dependencies"]] for job in (ids[1], new)] == [
        [ids[0]], [ids[1]]]


def test_ends_submits_and_actions_at_once_lose_no_child_and_never_deadlock(flow):
    arrays = flow.batch(*[{"array": "1-12"}] * 3)
    parents = list(flow.settle())
    random.Random(1).shuffle(parents)

    def end_all(site):
        for job in parents:
            if job in site.orders:
                site.end(job)

    def pester():
        for turn in range(12):
            flow.user.post("/v1/jobs/release", {"ids": arrays[::(-1) ** turn]})
            flow.act("requeue", *arrays, states=["failed"], with_dependants=True)

    with concurrent.futures.ThreadPoolExecutor(5) as pool:
        others = [pool.submit(pester), *(pool.submit(end_all, site) for site in flow.sites)]
        children = list(pool.map(lambda job: flow.submit(**after("afterok", job)), parents))
        for done in others:
            done.result()
    assert set(flow.settle()) == set(children)


class Model:
    """What should follow from the ends of a graph's jobs and elements."""

    def __init__(self, chance, count):
        self.units, self.links, self.specs = [], [], []
        for job in range(count):
            self.units.append([(job, i) for i in chance.choice([[None], [None], [0, 1, 2]])])
            self.links.append([])
            for parent in chance.sample(range(job), min(job, chance.randrange(3))):
                both = len(self.units[job]) > 1 and len(self.units[parent]) > 1
                kinds = ["afterok"] * 3 + ["afterany", "afternotok", "after"]
                kinds += ["aftercorr"] * 9 * both
                self.links[job].append((chance.choice(kinds), parent))
            self.specs.append({"dependencies": [{"type": kind, "position": parent}
                                                for kind, parent in self.links[job]]})
            if len(self.units[job]) > 1:
                self.specs[job]["array"] = "0-2"
        self.state = {unit: "pending" for units in self.units for unit in units}

    def standing(self, unit, kind, parent):
        """True if it is met, False if it cannot be, and else None."""
        units = [(parent, unit[1])] if kind == "aftercorr" else self.units[parent]
        seen = {self.state[other] for other in units}
        flawed = bool(seen & {"failed", "cancelled"})
        if kind in ("afterok", "aftercorr") and flawed:
            return False
        return (kind != "afternotok" or flawed) if seen <= set(FINAL) else None

    def advance(self):
        for unit, state in self.state.items():
            standings = [self.standing(unit, *link) for link in self.links[unit[0]]]
            if state == "pending" and False in standings:
                self.state[unit] = "cancelled"
            elif state == "pending" and all(standings):
                self.state[unit] = "dispatched"
        return [unit for unit, state in self.state.items() if state == "dispatched"]


@pytest.mark.parametrize("seed", range(size(2, 40)))
def test_a_random_graph_runs_as_a_model_says(flow, seed):
    chance = random.Random(seed)
    model = Model(chance, 40)
    ids = flow.batch(*model.specs)
    names = {unit: ids[unit[0]] + ("" if unit[1] is None else f"_{unit[1]}")
             for unit in model.state}
    while due := model.advance():
        assert set(flow.settle()) == {names[unit] for unit in due}
        ends = {unit: chance.choices(["completed", "failed"], [7, 1])[0]
                for unit in chance.sample(due, (len(due) + 1) // 2)}
        for outcome in "completed", "failed":
            flow.end(*(names[unit] for unit in ends if ends[unit] == outcome), outcome=outcome)
        model.state.update(ends)
    assert flow.settle() == {}
    jobs = flow.user.post("/v1/jobs/wait", {"ids": list(names.values())})["jobs"]
    assert {job["id"]: job["state"] for job in jobs} == {
        names[unit]: state for unit, state in model.state.items()}
    assert {"completed", "failed", "cancelled"} == set(model.state.values())


def given(flow, job):
    """The inputs of a job's attempt as its site reads them: each path with its chunks."""
    site = flow.site_of(job)
    files = site.client.get(f"/v1/filesets/{site.orders[job]['spec']['inputs']}")["files"]
    return {file["path"]: file["chunks"] for file in files}


def holding(**files):
    return {path: entry(path, data)["chunks"] for path, data in files.items()}


def streams(*jobs):
    return {f"grid-{job}.{stream}": [] for job in jobs for stream in ("out", "err")}


def test_a_child_gets_its_parents_files_and_only_its_site_can_read_them(flow):
    own = flow.user.post("/v1/filesets", file_set(script=b"mine", state=b"old"))["id"]
    parent, child = flow.batch({}, {"inputs": own, "parent_inputs": [{"position": 0}]})
    assert flow.job(child)["dependencies"] == [
        {"type": "afterok", "job": parent, "standing": "waiting", "files": True}]
    flow.end(parent, outputs=file_set(state=b"new", stdout=b"said"))
    assert given(flow, child) == {**streams(parent), **holding(
        **{"script": b"mine", "state": b"new", f"grid-{parent}.out": b"said"})}
    site = flow.site_of(child)
    path = f"/v1/filesets/{site.orders[child]['spec']['inputs']}"
    for stranger in flow.other, *(other.client for other in flow.sites if other is not site):
        assert stranger.request("GET", path).code == "not_found"
    flow.end(child)
    assert site.client.request("GET", path).code == "not_found"

    flow.act("requeue", parent, child)
    flow.end(parent, outputs=file_set(state=b"newer"))
    assert given(flow, child) == {**streams(parent), **holding(script=b"mine", state=b"newer")}


def test_an_arrays_files_are_laid_out_as_fetch_does_and_each_element_can_have_its_own(flow):
    files = {"parent_inputs": [{"position": 0}]}
    array, stack, each, salvage = flow.batch(
        {"array": "1-3"}, files, {"array": "1-3", **after("aftercorr", 0), **files},
        {**after("afterany", 0), **files})
    pair = flow.submit(parent_inputs=[{"job": job} for job in of(array, 1, 2)])
    flow.end(f"{array}_1", outputs=file_set(image=b"1", note=b"n"))
    flow.end(f"{array}_2", outputs=file_set(image=b"2"))
    flow.end(f"{array}_3", outputs=file_set(third=b"3"))
    collided = {f"{array}_1/image": b"1", f"{array}_1/note": b"n", f"{array}_2/image": b"2"}
    assert given(flow, stack) == given(flow, salvage) == {
        **streams(*of(array, 1, 2, 3)), **holding(**collided, third=b"3")}
    assert given(flow, pair) == {**streams(*of(array, 1, 2)), **holding(**collided)}
    assert given(flow, f"{each}_2") == {**streams(f"{array}_2"), **holding(image=b"2")}


def test_a_child_finds_its_parents_streams_under_the_names_that_they_asked_for(flow):
    array, plain, child = flow.batch(
        {"array": "1-2", "stdout_name": "out/%a.txt", "stderr_name": "log"},
        {"name": "mesh", "stdout_name": "%x.txt", "stderr_name": "kept"},
        {"parent_inputs": [{"position": 0}, {"position": 1}]})
    flow.end(f"{array}_1", outputs=file_set(stdout=b"1", stderr=b"oh"))
    flow.end(f"{array}_2", outputs=file_set(stdout=b"2"))
    flow.end(plain, outputs=file_set(stdout=b"m", kept=b"file"))
    assert {path: chunks for path, chunks in given(flow, child).items() if "grid-" not in path} == {
        f"{array}_2/log": [], **holding(**{"out/1.txt": b"1", "out/2.txt": b"2", "mesh.txt": b"m",
                                           f"{array}_1/log": b"oh", "kept": b"file"})}


def test_files_past_a_limit_fail_the_child_with_the_reason(flow):
    array, child, grandchild = flow.batch({"array": "1-2"}, {"parent_inputs": [{"position": 0}]},
                                          after("afterok", 1))
    zeros = file_set(block=bytes(1 << 20))
    [block] = zeros["files"]
    zeros["files"] = [{**block, "size": 33 << 30, "chunks": block["chunks"] * (33 << 10)}]
    for job in of(array, 1, 2):
        flow.end(job, outputs=flow.site_of(job).client.post("/v1/filesets", zeros)["id"])
    assert states(flow, array, child, grandchild) == ["completed", "failed", "cancelled"]
    assert flow.job(child)["reason"] == (
        "it cannot be given its parents' files: the files are larger than 64 GiB in all")


def test_a_pipeline_passes_its_files_between_real_sites(lab):
    federation = lab.federation("east:local:2", "west:local:2")
    client = federation.client

    def step(script, site=None, **fields):
        return {"command": ["sh", "-c", script], "request": {"sites": [site] if site else []},
                **fields}

    ids = [job["id"] for job in client.post("/v1/jobs", {"jobs": [
        step("echo $GRID_ARRAY_INDEX > n; echo made", "east", array="1-3"),
        step('[ $GRID_ATTEMPT = 2 ] && echo $(($(cat n) * 10)) > tens', "west", array="1-3",
             retries=1, parent_inputs=[{"position": 0}], **after("aftercorr", 0)),
        step("cat */tens grid-1_2.out > all", parent_inputs=[{"position": 0}, {"position": 1}]),
    ]})["jobs"]]
    until(lambda: federation.job(ids[2])["state"] in FINAL)
    assert [federation.job(job)["state"] for job in ids] == ["completed"] * 3
    federation.grid("fetch", ids[2], "--to", "out")
    fetched = {path.name: path.read_text() for path in (federation.folder / "out").iterdir()}
    assert fetched == {"all": "10\n20\n30\nmade\n", "grid-3.out": "", "grid-3.err": ""}

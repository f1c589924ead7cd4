"""The API as a program sees it: keys, paging, waiting, bad input and limits."""
import concurrent.futures
import contextlib
import json
import select
from urllib.parse import quote

import pytest

from harness import size, until
from harness.client import exchange
from harness.played import PlayedSite, bundle, entry, file_set, node, submit

HOSTILE = "'); DROP TABLE jobs; -- \"$(x)\" %j \\ \n 数据"


@pytest.fixture(scope="module")
def centre(module_lab):
    centre = module_lab.centre()
    centre.set("site.timeout", "1h")
    PlayedSite(centre, "full", node(cpus=8, cpus_free=0))
    return centre


@pytest.fixture
def user(centre, request):
    return centre.enrol(centre.invite_user(f"user{id(request)}-{len(centre.api.output())}"))


def all_jobs(client, query=""):
    jobs, after = [], ""
    while after is not None:
        page = client.get(f"/v1/jobs?all=true{query}" + (after and f"&after={after}"))
        jobs += page["jobs"]
        after = page["next"]
    return jobs


def test_a_key_gives_one_job_however_many_send_it_at_once(user):
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        for key in map(str, range(10)):
            body = {"jobs": [{"command": ["true"], "key": key}]}
            entries = [reply["jobs"][0] for reply in pool.map(user.post, ["/v1/jobs"] * 8,
                                                              [body] * 8)]
            assert len({entry["id"] for entry in entries}) == 1
            assert sum(not entry["repeated"] for entry in entries) == 1
    assert len(all_jobs(user)) == 10


def test_a_repeat_returns_its_job_even_when_no_site_could_run_it_any_more(centre, user):
    site = PlayedSite(centre, "passing", node(cpus=99, cpus_free=0))
    job = submit(user, spec={"key": "k"}, cpus_per_task=99)
    site.client.post("/v1/gateway/leave")
    assert submit(user, spec={"key": "k"}, cpus_per_task=99) == job
    assert "99 CPUs" in user.get(f"/v1/jobs/{job}")["reason"]


def test_a_large_batch_keeps_its_order_and_is_listed_whole(user):
    count = size(5200, 100000)
    ids = [job["id"] for job in user.post("/v1/jobs", {"jobs": [
        {"command": ["true"], "name": str(i), "hold": True} for i in range(count)]})["jobs"]]
    assert [(job["id"], int(job["name"])) for job in all_jobs(user)] == list(zip(ids, range(count)))


def test_text_stays_text(centre, user):
    spec = {"command": ["echo", HOSTILE], "name": HOSTILE, "key": HOSTILE, "env": {"A": HOSTILE}}
    job = submit(user, spec=spec)
    submit(user)
    assert spec.items() <= user.get(f"/v1/jobs/{job}")["spec"].items()
    assert [found["id"] for found in all_jobs(user, "&name=" + quote(HOSTILE))] == [job]


def test_a_wait_ends_when_its_jobs_do_and_parked_ones_hold_no_worker(centre, user):
    ids = submit(user, 40)
    with contextlib.ExitStack() as stack:
        waiters = [stack.enter_context(contextlib.closing(user.connect())) for _ in ids]
        for waiter, job in zip(waiters, ids):
            waiter.request("POST", "/v1/jobs/wait", json.dumps({"ids": [job], "wait_s": 25}))
        timed_out = user.post("/v1/jobs/wait", {"ids": ids, "wait_s": 1})
        assert timed_out["jobs"][0]["state"] == "pending"
        user.post("/v1/jobs/cancel", {"ids": ids})
        for waiter in waiters:
            assert json.load(waiter.getresponse())["jobs"][0]["state"] == "cancelled"


def test_the_api_stops_at_once_with_requests_parked(lab):
    centre = lab.centre(scheduler=False)
    site = PlayedSite(centre, "site")
    heard = centre.sql("SELECT heard_at FROM gridspan.sites")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(site.poll, 25)
        until(lambda: centre.sql("SELECT heard_at FROM gridspan.sites") != heard)
        assert centre.api.stop() == 0


def one(**spec):
    return {"jobs": [{"command": ["true"]}, {"command": ["true"], **spec}]}


BAD_JOBS = [
    (b'{"jobs": [', "invalid_json", "broken JSON"),
    (b'{"jobs": [], "jobs": []}', "invalid_json", "duplicate"),
    (b'{"jobs": [{"command": ["a\\u0000b"]}]}', "invalid_json", "\\u0000"),
    (b'{"jobs": [{"command": ["\xff"]}]}', "invalid_json", "0xff"),
    (b'{"jobs": [{"priority": 99999999999999999999}]}', "invalid_json", "too big"),
    (b"[" * 100000, "too_large", "nested more than 32"),
    (b"[]", "invalid_input", "object"),
    ({"jobs": [{}] * 100001}, "too_large", "more than 100000"),
    (one(comand=["x"]), "invalid_input", 'unknown field "comand"'),
    (one(command=[]), "invalid_input", "no command"),
    (one(command="true"), "invalid_input", "must be a list"),
    (one(request={"cpus_per_task": 2**32 + 1}), "invalid_input", "cpus_per_task"),
    (one(request={"tasks": 10**7, "cpus_per_task": 10**7}), "invalid_input", "CPUs"),
    (one(request={"time_s": -1}), "invalid_input", "time_s"),
    (one(request={"memory_mib": 1.5}), "invalid_input", "whole number"),
    (one(request={"cpus": 4}), "invalid_input", "cpus_per_task"),
    (one(request={"in_place": "/a/../b"}), "invalid_input", "path"),
    (one(stage_out=["../*"]), "invalid_input", "path"),
    (one(env={"A=B": "c"}), "invalid_input", "env"),
    (one(name="x" * 1025), "too_large", "1024"),
    (one(script_base64="not base64"), "invalid_input", "base64"),
    ({"jobs": [{"command": ["true"], "key": "k"}] * 2}, "invalid_input", "twice"),
]


def test_a_bad_batch_is_refused_whole_and_names_the_job_at_fault(user):
    for body, code, words in BAD_JOBS:
        error = user.request("POST", "/v1/jobs", body).json["error"]
        assert error["code"] == code and words in error["message"], str(body)[:100]
        assert error.get("index") == (1 if isinstance(body, dict) and len(body["jobs"]) == 2
                                      else None)
    assert all_jobs(user) == []


@pytest.mark.parametrize("method, path, body, code", [
    ("GET", "/v1/job", None, "not_found"),
    ("DELETE", "/v1/jobs/wait", None, "wrong_method"),
    ("GET", "/v1/jobs/1%00", None, "invalid_input"),
    ("GET", "/v1/jobs/99999999999999999999", None, "invalid_input"),
    ("GET", "/v1/jobs/999999999", None, "not_found"),
    ("GET", "/v1/sites/%ff", None, "invalid_input"),
    ("GET", "/v1/jobs?name=%ff", None, "invalid_input"),
    ("GET", "/v1/jobs?name=a%00", None, "invalid_input"),
    ("GET", "/v1/jobs?stat=held", None, "invalid_input"),
    ("GET", "/v1/jobs?state=asleep", None, "invalid_input"),
    ("GET", "/v1/jobs?limit=0", None, "invalid_input"),
    ("POST", "/v1/jobs/wait", {"ids": ["999999999"]}, "not_found"),
    ("POST", "/v1/jobs/cancel", {"ids": ["1"] * 5001}, "too_large"),
    ("POST", "/v1/chunks", b"\0\0\0\x09short", "invalid_input"),
    ("POST", "/v1/filesets", file_set(**{"/etc/passwd": b"x"}), "invalid_input"),
    ("POST", "/v1/filesets", file_set(**{"a": b"x", "a/b": b"y"}), "invalid_input"),
    ("POST", "/v1/filesets", {"files": [{}] * 100001}, "too_large"),
    ("POST", "/v1/filesets", {**file_set(a=b"abc"), "files": [{**entry("a", b"abc"), "size": 2}]},
     "invalid_input"),
    ("POST", "/v1/users", {"name": "a b"}, "invalid_input"),
    ("POST", "/v1/users", {"name": "olga"}, "already_exists"),
    ("POST", "/v1/sites/full/drain", {"force": True}, "invalid_input"),
    ("PUT", "/v1/settings/site.timeuot", {"value": "1m"}, "not_found"),
    ("PUT", "/v1/settings/site.timeout", {"value": "30"}, "invalid_input"),
    ("PUT", "/v1/settings/job.max_restarts", {"value": "9" * 30}, "invalid_input"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_input_gets_its_code(centre, method, path, body, code):
    assert centre.admin.request(method, path, body).code == code


def test_head_gets_the_headers_of_get_and_leaves_the_connection_usable(centre, user):
    for client, path, status in [(centre.nobody, "/v1/health", 200), (centre.nobody, "/", 200),
                                 (centre.nobody, "/v1/ready", 200), (user, "/v1/jobs", 200),
                                 (centre.nobody, "/v1/jobs", 401), (user, "/v1/users", 403)]:
        with contextlib.closing(client.connect()) as connection:
            head, get = (exchange(connection, method, path) for method in ("HEAD", "GET"))
        assert head.status == get.status == status
        assert int(head.headers["Content-Length"]) == len(get.body) > 0


def test_a_wrong_method_is_told_the_right_ones(user):
    for method, path, allowed in [("HEAD", "/v1/jobs/cancel", "POST"),
                                  ("PUT", "/v1/sites/full", "GET, HEAD, PATCH, DELETE")]:
        reply = user.request(method, path)
        assert (reply.status, reply.headers["Allow"]) == (405, allowed)


def test_a_change_to_a_reservation_with_two_faults_is_refused_for_the_first(centre, user):
    body = {"name": "n", "duration_s": 60, "except": ["2031-01-01"]}
    error = user.request("PATCH", "/v1/reservations/1", body).json["error"]
    assert error["message"] == '"except" cannot go with another change of the windows'
    assert "GError set over the top" not in centre.api.output()


def test_downloads_come_one_bundle_at_a_time(user):
    chunks = [bytes([i]) * (1 << 20) for i in range(9)]
    for chunk in chunks:
        user.post("/v1/chunks", bundle(chunk))
    file = entry("big", b"".join(chunks))
    made = user.post("/v1/filesets", {"files": [file]})["id"]
    reply = user.request("POST", f"/v1/filesets/{made}/chunks", {"hashes": file["chunks"]})
    assert reply.body == bundle(*chunks[:7])


def test_a_large_body_is_refused_from_its_headers(centre, user):
    revoked = centre.enrol(centre.invite_user("gone"))
    centre.admin.post("/v1/users/gone/revoke")
    for client, path, header, value, status in [
        (user, "/v1/jobs", "Content-Length", 65 << 20, 413),
        (user, "/v1/jobs", "Transfer-Encoding", "chunked", 413),
        (user, "/v1/gateway/report", "Content-Length", 2 << 20, 403),
        (revoked, "/v1/jobs", "Content-Length", 2 << 20, 401),
        (centre.nobody, "/v1/jobs", "Content-Length", 2 << 20, 401),
        (centre.nobody, "/v1/enrol", "Content-Length", 2 << 20, 413),
    ]:
        with contextlib.closing(client.connect()) as connection:
            connection.putrequest("POST", path)
            connection.putheader(header, value)
            connection.endheaders()
            assert connection.getresponse().status == status


def test_dripped_bytes_do_not_keep_a_connection(centre):
    with contextlib.closing(centre.nobody.connect()) as connection:
        connection.connect()
        connection.sock.sendall(b"GET /v1/authority HTTP/1.1\r\nX-Slow: ")

        def drip():
            try:
                connection.sock.sendall(b"a")
                return bool(select.select([connection.sock], [], [], 0)[0])
            except OSError:
                return True

        assert not drip()
        until(drip, 30)

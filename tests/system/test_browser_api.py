"""What a browser needs of the API: searching, downloads, the sites' load, and reading scripts."""
import base64
import contextlib
import datetime
import http.client
import json
import pathlib
import random
import re
from urllib.parse import quote, unquote

import pytest

from harness import ROOT, openapi, program, run, until
from harness.client import exchange
from harness.played import CHUNK, PlayedSite, bundle, chunks_of, entry, file_set, node, submit


@pytest.fixture(scope="module")
def centre(module_lab):
    centre = module_lab.centre(env={"GRIDSPAN_PRIVATE": "the centre's own"})
    centre.set("site.timeout", "1h")
    centre.played = PlayedSite(centre, "north", node(cpus=16))
    centre.user = centre.enrol(centre.invite_user("ursula"))
    return centre


def test_jobs_are_searched_by_part_of_a_name_and_paged_newest_first(centre):
    user = centre.enrol(centre.invite_user("seeker"))
    names = ["Wing-1", "tail", "left wing", "100%_done", "WINGS", "翼 wing"]
    ids = [submit(user, spec={"name": name, "hold": True}) for name in names]
    submit(centre.user, spec={"name": "wing of another", "hold": True})
    user.post("/v1/jobs/cancel", {"ids": [ids[2]]})

    def pages(query):
        found, after = [], ""
        while after is not None:
            page = user.get(f"/v1/jobs?limit=2&{query}{after and '&after=' + after}")
            found.append([ids.index(job["id"]) for job in page["jobs"]])
            after = page["next"]
        return found

    assert pages("all=1&order=newest") == [[5, 4], [3, 2], [1, 0]]
    assert pages("all=1&order=newest&search=wing") == [[5, 4], [2, 0]]
    assert pages("order=newest&search=wing") == [[5, 4], [0]]
    assert pages("all=1&order=oldest&search=wing") == [[0, 2], [4, 5]]
    assert pages("search=%25") == pages("search=_") == [[3]]
    assert pages(f"search={quote('翼')}") == [[5]]
    assert [1] in pages(f"search={ids[1]}") and pages("search=nothing") == [[]]
    for query in "order=sideways", f"order=newest&array={ids[0]}":
        assert user.request("GET", f"/v1/jobs?{query}").code == "invalid_input"


def finished(centre, outputs, user=None):
    job = submit(user or centre.user)
    centre.played.start(job)
    centre.played.end(job, outputs=outputs)
    return job


def test_a_file_is_an_attachment_whatever_it_holds_or_is_called(centre):
    page, odd = b"<html><script>alert(1)</script>", 'a";b=c\r\nSet-Cookie: x=1 结果%41\\.html'
    files = {"index.html": page, f"deep/{odd}": b"odd", "empty": b"", "stderr": b"oops"}
    job = finished(centre, file_set(**files))
    for query, name, data in [("path=index.html", "index.html", page),
                              (f"path=deep/{quote(odd)}", odd, b"odd"),
                              ("path=empty", "empty", b""),
                              ("stream=stderr", f"grid-{job}.err.txt", b"oops")]:
        reply = centre.user.request("GET", f"/v1/jobs/{job}/file?{query}")
        assert (reply.status, reply.body) == (200, data)
        assert reply.headers["Content-Type"] == "application/octet-stream"
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert any("sandbox" in each for each in reply.headers.get_all("Content-Security-Policy"))
        assert "Set-Cookie" not in reply.headers
        said = re.fullmatch(r"""attachment; filename="[\w .+-]+"; filename\*=UTF-8''([\w%.~-]+)""",
                            reply.headers["Content-Disposition"], re.ASCII)
        assert unquote(said[1]) == name


def test_a_download_that_cannot_be_says_why(centre):
    job = finished(centre, file_set(**{"deep/a": b"a"}))
    held = submit(centre.user, spec={"hold": True})
    array = submit(centre.user, spec={"hold": True, "array": "1-2"})

    def code(subject, query):
        reply = centre.user.request("GET", f"/v1/jobs/{subject}/file?{query}")
        assert "Content-Disposition" not in reply.headers
        return reply.code

    assert code(job, "path=b") == code(job, "path=deep") == "not_found"
    assert code(job, "") == code(job, "stream=stdin") == "invalid_input"
    assert code(job, "path=deep/a&stream=stdout") == code(array, "path=a") == "invalid_input"
    assert code(held, "stream=stdout") == code(f"{array}_1", "path=a") == "wrong_state"
    centre.user.post("/v1/jobs/discard", {"ids": [job]})
    assert code(job, "path=deep/a") == "expired"


def test_a_large_file_is_read_only_as_fast_as_it_is_taken(centre):
    blocks = random.Random(1).randbytes(3 * CHUNK)
    data = blocks * 12 + b"end"
    centre.played.client.post("/v1/chunks", bundle(*chunks_of(blocks), b"end"))
    user = centre.enrol(centre.invite_user("reader"))
    job = finished(centre, {"files": [entry("big", data)]}, user)
    path = f"/v1/jobs/{job}/file?path=big"
    with contextlib.closing(user.connect()) as connection:
        assert exchange(connection, "HEAD", path).headers["Content-Length"] == str(len(data))
        assert exchange(connection, "GET", path).body == data

    # Nine stalled readers hold none of the eight workers, and the rest has not been read for them.
    with contextlib.ExitStack() as stack:
        replies = []
        for _ in range(9):
            connection = stack.enter_context(contextlib.closing(user.connect()))
            connection.request("GET", path)
            replies.append(connection.getresponse())
            assert replies[-1].read(10) == data[:10]
        centre.admin.post("/v1/users/reader/revoke")
        with pytest.raises((http.client.IncompleteRead, OSError)):
            replies[0].read()


def test_load_is_sampled_from_what_sites_report(centre):
    south = PlayedSite(centre, "south", node(cpus=8, gpus=2), node("n2", state="down"))
    job = submit(centre.user, sites=["south"], cpus_per_task=2)
    south.start(job, counted=True)
    south.report(nodes=[node(cpus=8, gpus=2, cpus_free=3, gpus_free=1)])
    centre.sql("DELETE FROM gridspan.load_samples")
    step = until(lambda: centre.user.get("/v1/load?site=south&step_s=60")["sites"][0]["steps"])[0]
    del step["start"]
    assert step == dict(cpus=8, cpus_busy=5, cpus_grid=2, gpus=2, gpus_busy=1, jobs=1)
    openapi.check_reply("GET", "/v1/load", centre.user.request("GET", "/v1/load"))
    for query, code in [("site=west", "not_found"), ("step_s=1", "invalid_input"),
                        ("from=soon", "invalid_input"),
                        ("from=2999-01-01T00:00:00Z", "invalid_input"),
                        ("from=2001-01-01T00:00:00Z&step_s=60", "too_large")]:
        assert centre.user.request("GET", f"/v1/load?{query}").code == code


def test_old_load_is_folded_into_hours_and_then_removed(centre):
    centre.invite_site("old")
    day = datetime.datetime.utcnow().date() - datetime.timedelta(5)
    centre.sql(f"""INSERT INTO gridspan.load_samples
        SELECT id, '{day}Z'::timestamptz + n * interval '1m', 1, 100, n, 0, 0, 0, 0, false
        FROM gridspan.members, generate_series(0, 89) n WHERE name = 'old' UNION ALL
        SELECT id, now() - interval '401d', 60, 1, 1, 1, 1, 1, 1, true
        FROM gridspan.members WHERE name = 'old'""")

    def means(step_s):
        load = centre.user.get(f"/v1/load?site=old&from={day}T00:00:00Z&step_s={step_s}")
        return [(step["start"][11:16], step["cpus_busy"]) for step in load["sites"][0]["steps"]]

    before = means(60), means(7200)
    assert before == ([("00:00", 29.5), ("01:00", 74.5)], [("00:00", 44.5)])
    centre.api.stop()
    centre.api.start()
    until(lambda: len(centre.sql("SELECT 1 FROM gridspan.load_samples"
                                 " WHERE at < now() - interval '1d'")) == 2)
    assert (means(60), means(7200)) == before


def inspect(centre, text, file="job.sh"):
    reply = centre.user.request("POST", "/v1/scripts/inspect", {
        "file": file, "script_base64": base64.b64encode(text).decode()})
    openapi.check_reply("POST", "/v1/scripts/inspect", reply)
    return reply.json


@pytest.mark.parametrize("number", ["02", "09", "11", "12", "17", "22"])
def test_the_centre_reads_a_script_as_the_command_does(centre, number):
    path, = (ROOT / "tests/jobscripts").glob(f"{number}-*.sh")
    local = run(program("grid"), "inspect", "--json", path, status=None)
    remote = inspect(centre, path.read_bytes(), str(path))
    if local.returncode:
        assert remote["error"]["message"] in local.stderr
    else:
        assert {**remote, "spec": 0, "notes": 0} == {**json.loads(local.stdout), "spec": 0,
                                                     "notes": 0}


def test_an_uploaded_script_is_submitted_with_its_directives(centre):
    text = b"\xef\xbb\xbf#!/bin/sh\r\n#SBATCH -H -J only -c 3 -t 5 -d singleton\r\necho hi\r\n"
    first, second = (centre.user.post("/v1/jobs", {"jobs": [inspect(centre, text)["spec"]]})
                     ["jobs"][0]["id"] for _ in range(2))
    job = centre.user.get(f"/v1/jobs/{second}")
    assert (job["name"], job["state"], job["request"]["time_s"]) == ("only", "held", 300)
    assert job["request"]["cpus_per_task"] == 3 and job["spec"]["script"].endswith("\necho hi\n")
    assert [each["job"] for each in job["dependencies"]] == [first]
    elsewhere = inspect(centre, b"#SBATCH -D /scratch\ntrue\n")
    assert elsewhere["spec"] is None and "/scratch" in elsewhere["unsupported"][0]
    for text, cause in [(b"#SBATCH -c many\ntrue\n", "line 1"), (b"", "empty"),
                        ("true".encode("utf-16"), "UTF-16"), (b"a\0b", "not a text file")]:
        assert cause in inspect(centre, text)["error"]["message"]
    assert centre.user.request("POST", "/v1/scripts/inspect", {}).code == "invalid_input"


def test_an_uploaded_script_learns_nothing_of_the_centres_machine(centre):
    for line in "#SBATCH --export=", "#PBS -v ", "#$ -v ":
        read = inspect(centre, f"{line}GRIDSPAN_PRIVATE,A=1\ntrue\n".encode())
        assert read["spec"]["env"] == {"A": "1"} and "not set" in read["notes"][0]
    read = inspect(centre, b"#PBS -o /tmp\n#PBS -e ~/log\ntrue\n")
    assert pathlib.Path("/tmp").is_dir() and (read["stdout"], read["stderr"]) == ("/tmp", "./log")

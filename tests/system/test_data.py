"""Shared storage and datasets, at two sites that mount the same storage at different paths."""
import hashlib
import json
import shutil

import pytest
from cli_support import as_on_windows, refusal, run_job
from harness import UNPRIVILEGED, User, until
from harness.played import PlayedSite, file_set, node, submit
from harness.processes import give
from site_support import Site


def declare(site, text):
    """In place of what was declared before."""
    own = site.gateway.config.read_text().partition("# declared\n")[0]
    site.gateway.config.write_text(f"{own}# declared\n{text}")


def offered(site):
    return [dataset["name"] for dataset in site.seen()["offer"]["datasets"]]


@pytest.fixture(scope="module")
def sites(module_lab, site_centre):
    """East and west mount "campus". West has a "scratch" of its own under the submitter's path."""
    root = give(module_lab.folder("disks", 0o755), UNPRIVILEGED).resolve()
    for name in ("campus/run 1", "scratch", "survey", "maps"):
        (root / name).mkdir(parents=True)
        give(root / name, UNPRIVILEGED)
    (root / "survey/shots").write_text("42\n")
    (root / "east").symlink_to("campus")
    (root / "west").symlink_to("campus")
    east = Site(module_lab, *site_centre, "--cpus=4", f"--storage=Campus={root}/east/", start=False,
                settings={"poll_interval": "1s"})
    west = Site(module_lab, *site_centre, "--cpus=4", f"--storage=campus={root}/west",
                f"--storage=west-scratch={root}/scratch", start=False)
    declare(east, f"[datasets]\nSurvey-2024.v2 = {root}/survey; 3T\nmaps = {root}/maps\n")
    declare(west, f"[datasets]\nmaps = {root}/maps/, 1.5GiB\n")
    for site in east, west:
        site.gateway.start()
    until(lambda: all(site.seen()["node_count"] and offered(site) for site in (east, west)))
    return east, west, root


def user_with(site, settings):
    """The same user on a machine with these further settings."""
    folder = shutil.copytree(site.user.config.parent, site.lab.folder("settings") / "copy")
    config = folder / site.user.config.name
    config.write_bytes(as_on_windows(config.read_text() + settings).encode())
    return User(site.lab, site.user.url, config)


def test_each_site_runs_a_job_in_place_at_its_own_path_of_the_storage(sites):
    east, west, root = sites
    user = user_with(east, f"[Storage]\nCAMPUS = {root}/campus/\nunmounted = /no/such\n")
    jobs = [user.submit("--in-place", "--site", site.name, "--", "sh", "-c",
                        'echo "$PWD" >"$GRID_SITE"', cwd=root / "campus/run 1")
            for site in (east, west)]
    user.grid("wait", *jobs)
    assert (root / "campus/run 1" / east.name).read_text() == f"{root}/east/run 1\n"
    assert (root / "campus/run 1" / west.name).read_text() == f"{root}/west/run 1\n"
    assert {(row["name"], row["site"], row["folder"], row["here"])
            for row in user.json("storage")} == {
        ("campus", east.name, f"{root}/east", f"{root}/campus"),
        ("campus", west.name, f"{root}/west", f"{root}/campus"),
        ("west-scratch", west.name, f"{root}/scratch", None)}
    assert "add NAME = FOLDER" in user.grid("storage").stderr


def test_the_same_path_is_not_the_same_storage_and_the_refusal_says_how_to_mend_it(sites):
    east, west, root = sites
    options = "--in-place", "--", "true"
    for settings in "", f"[storage]\nlaptop-scratch = {root}/scratch\n":
        error = refusal(user_with(east, settings), "submit", *options, cwd=root / "scratch")
        assert error["message"] == f'no site shares the folder "{root}/scratch"'
        assert f'Site "{west.name}" has "west-scratch" at {root}/scratch.' in error["detail"]
        assert "[storage] in your client.conf" in error["hint"]
    mended = user_with(east, f"[storage]\nwest-scratch = {root}/scratch\n")
    assert mended.job(run_job(mended, *options, cwd=root / "scratch"))["site"] == west.name
    assert "does not share" in refusal(mended, "submit", "--site", east.name, *options,
                                       cwd=root / "scratch")["detail"]
    mistaken = user_with(east, "[storage]\ncampus = ~/campus\n")
    assert "client.conf, line" in refusal(mistaken, "submit", *options)["message"]


def test_a_name_reaches_no_other_path(sites):
    east, _, root = sites
    for request, code in [
            ({"in_place": "/a", "storage": {"campus": "../scratch"}}, "invalid_input"),
            ({"in_place": "/a", "storage": {"campus": "/scratch"}}, "invalid_input"),
            ({"in_place": f"{root}/east"}, "unplaceable"),
            ({"storage": {"campus": ""}}, "invalid_input"),
            ({"datasets": ["maps/../scratch"]}, "invalid_input"),
            ({"datasets": [".."]}, "invalid_input"), ({"datasets": ["maps.."]}, "unplaceable")]:
        assert east.user.client.request("POST", "/v1/jobs", {"jobs": [
            {"command": ["true"], "request": request}]}).code == code, request


def test_a_job_goes_only_where_its_datasets_lie_and_finds_them(sites):
    east, west, root = sites
    user = east.user
    script = 'cat "$GRID_DATASET_SURVEY_2024_V2/shots"; echo "$GRID_DATASET_MAPS"'
    jobs = [user.submit("--dataset", "survey-2024.V2,maps", "--env", "GRID_DATASET_MAPS=/mine",
                        "--", "sh", "-c", script) for _ in range(3)]
    plain = user.submit("--site", east.name, "--", "env")
    user.grid("wait", plain, *jobs)
    assert {(user.job(job)["site"], user.grid("logs", job).stdout) for job in jobs} == {
        (east.name, f"42\n{root}/maps\n")}
    assert "GRID_DATASET" not in user.grid("logs", plain).stdout
    error = refusal(user, "submit", "--dataset", "mpas", "--", "true")
    assert error["message"] == 'no site has the dataset "mpas"' and '"maps"' in error["hint"]
    assert "lacks the dataset" in refusal(user, "submit", "--dataset", "survey-2024.v2", "--site",
                                          west.name, "--", "true")["detail"]


def test_datasets_are_listed(sites):
    east, west, root = sites
    assert sorted((row["name"], row["site"], row["size_mib"] or 0)
                  for row in east.user.json("datasets")) == sorted([
                      ("maps", east.name, 0), ("maps", west.name, 1536),
                      ("survey-2024.v2", east.name, 3 << 20)])
    assert "GRID_DATASET_SURVEY_2024_V2" in east.user.grid("datasets").stdout
    shown = east.user.grid("sites", east.name).stdout
    assert f"survey-2024.v2 in {root}/survey; 3" in shown and f"campus at {root}/east" in shown


def test_a_dataset_comes_with_a_reload_and_is_offered_only_while_its_folder_is_there(sites):
    east, _, root = sites
    before = east.gateway.config.read_text()
    for line, words in [("maps = /again", "already set"), ("SURVEY_2024-v2 = /a", "the variable"),
                        ("a = data", "absolute"), ("a =", "absolute"), ("a = /a; 3", "datasets.a"),
                        ("a/b = /a", "not a valid name"), ("a = /a # ours", "comment"),
                        ("a =\u00a0/a", "no-break space")]:
        east.gateway.config.write_text(f"{before}{line}\n")
        complaint = east.command("reload", status=1).stderr
        assert words in complaint and f"line {before.count(chr(10)) + 1}:" in complaint
    east.gateway.config.write_text(f"{before}late = {root}/late\nmore = {root}/maps\n")
    east.command("reload")
    until(lambda: offered(east) == ["survey-2024.v2", "maps", "more"])
    [failed] = [finding for finding in json.loads(east.command("check", "--json", status=1).stdout)
                if finding["state"] == "failed"]
    assert failed["name"] == "dataset"
    assert f'"late" is not offered: {root}/late' in failed["message"]

    (root / "late").mkdir()
    until(lambda: "late" in offered(east))
    job = east.user.submit("--hold", "--dataset", "late", "--", "true")
    (root / "late").rmdir()
    until(lambda: "late" not in offered(east))
    east.user.grid("release", job)
    assert 'no site has the dataset "late"' in east.user.job(job)["reason"]
    (root / "late").mkdir()
    assert east.user.finish(job)["state"] == "completed"


@pytest.mark.parametrize("kind", ["sent", "fetched"])
def test_a_job_waits_for_the_site_that_has_its_inputs_only_while_that_is_quicker(lab, kind):
    centre = lab.centre()
    centre.set("site.timeout", "1h")
    admin = centre.admin
    if kind == "sent":
        digest = admin.post("/v1/filesets", file_set(mesh=b"large"))["id"]
        spec = {"inputs": digest}
    else:
        url = "https://127.0.0.1/mesh"
        digest = hashlib.sha256(f"{admin.get('/v1/whoami')['name']} {url}".encode()).hexdigest()
        spec = {"urls": [{"direction": "in", "path": "mesh", "url": url}]}
    offer = {"urls": {"schemes": ["https"], "networks": ["127.0.0.1"]}}
    holder = PlayedSite(centre, "holder", node(cpus=1), offer=offer,
                        cached_inputs=[[int(digest[:8], 16) | 1, 100_000]])
    roomy = PlayedSite(centre, "roomy", node(cpus=8), offer=offer)
    holder.start(submit(admin, spec=spec, time_s=300))

    second = submit(admin, spec=spec)
    sites = until(lambda: admin.get(f"/v1/jobs/{second}/why")["forecast"])["sites"]
    [reason] = [site["reason"] for site in sites if site["name"] == "roomy"]
    assert 'it waits for site "holder", which has its inputs' in reason
    centre.set("data.transfer_rate", "10G")
    roomy.order_for(second)

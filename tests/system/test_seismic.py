"""The seismic example, by the very commands of its page."""
import os
import re
import shutil

from harness import ROOT, program, run, until

EXAMPLE = ROOT / "docs/examples/seismic"
PAGE = (ROOT / "docs/pipelines.md").read_text().partition("## Example")[2]


def on_one_machine(folder):
    seismic = shutil.copy(EXAMPLE / "seismic.py", folder)
    run("sh", "-ec", 'python3 "$0" generate raw 1 16; for shot in $(seq 16); do '
        'python3 "$0" correct raw $shot; done; python3 "$0" stack', seismic, cwd=folder)


def test_shots_are_corrected_where_they_lie_and_stack_as_on_one_machine(lab):
    prepare, graph, commands, printed = re.findall(r"```\w+\n(.*?)```", PAGE, re.S)
    assert graph == (EXAMPLE / "pipeline.jsonl").read_text()
    grid = lab.federation("west:local:4", "east:local:4")
    shutil.copytree(EXAMPLE, grid.folder, dirs_exist_ok=True)
    env = {"DIR": grid.dir, "GRID_CONFIG": grid.config,
           "PATH": f"{program('grid').parent}:{os.defpath}"}
    run("sh", "-ec", prepare, cwd=grid.folder, env=env)
    until(lambda: len(grid.json("datasets")) == 2)
    assert run("sh", "-ec", commands, cwd=grid.folder, env=env).stdout.endswith(printed)

    ids = dict(line.split()[::-1] for line in (grid.folder / "ids").read_text().splitlines())
    for half in ("west", "east"):
        assert [job["site"] for job in grid.json("jobs", ids[half])] == [half] * 8
        sent = grid.client.get(f"/v1/filesets/{grid.job(ids[half])['spec']['inputs']}")
        assert [file["path"] for file in sent["files"]] == ["seismic.py"]

    alone = lab.folder("alone")
    on_one_machine(alone)
    for name in ("stack.f32", "stack.pgm"):
        assert (grid.folder / name).read_bytes() == (alone / name).read_bytes()
    assert (alone / "stack.f32").stat().st_size == 54 * 300 * 4

    # The model's own times, to within a sample.
    picks = [float(time) for time in re.findall(r"\d\.\d+", printed)]
    model = [0.3, 0.6, 0.9, 0.3, 0.648, 0.948]
    assert all(abs(pick - time) < 0.0041 for pick, time in zip(picks, model, strict=True))

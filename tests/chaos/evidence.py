"""What Gridspan says after the storm: each job as its user would get it, and what is left over."""
import contextlib
import dataclasses
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kit import Json, harness
from world import Site, World

READERS = 3

LEFT_IN_DATABASE = {
    "unfinished jobs": "elements WHERE finished_at IS NULL AND element <> -2",
    "live attempts": "attempts WHERE outcome IS NULL",
    "reservations that are not over": "reservations WHERE NOT is_over",
    "parts that are not released": "parts WHERE NOT released",
    "rows in the inbox": "inbox",
    "reviews": "reviews",
    "pieces of live output": "live_output"}


@dataclasses.dataclass
class Record:
    job: Json
    files: dict[str, bytes]  # by path, and "stdout" and "stderr"


def read_record(connection: Any, job_id: str) -> Record | None:
    def ask(path: str, body: Json | None = None) -> Any:
        return harness.client.exchange(connection, "POST" if body else "GET",
                                       f"/v1/jobs/{job_id}{path}", body and json.dumps(body),
                                       {"Content-Type": "application/json"})

    if (reply := ask("")).status == 404:
        return None
    record = Record(reply.success(job_id), {})
    for result in ask("/results").success(job_id)["results"] if record.job["outputs"] else []:
        hashes = [chunk for file in result["files"] for chunk in file.get("chunks", [])]
        bundle = ask("/chunks", {"sets": [result["outputs"]] * len(hashes),
                                 "hashes": hashes}).body if hashes else b""
        for file in result["files"]:
            name = file.get("path") or file["kind"]
            record.files[name] = b""
            for _ in file.get("chunks", []):
                end = 4 + int.from_bytes(bundle[:4], "big")
                record.files[name] += bundle[4:end]
                bundle = bundle[end:]
    return record


def read_records(world: World, ids: list[str]) -> dict[str, Record]:
    def read(share: list[str]) -> dict[str, Record]:
        with contextlib.closing(world.admin.connect()) as connection:
            return {job_id: record for job_id in share
                    if (record := read_record(connection, job_id))}

    with ThreadPoolExecutor(READERS) as pool:
        shares = pool.map(read, [ids[first::READERS] for first in range(READERS)])
        return {job_id: record for share in shares for job_id, record in share.items()}


def read_list(world: World, what: str) -> Iterator[Json]:
    """All "jobs" or "reservations"."""
    after = ""
    while True:
        page = world.admin.get(f"/v1/{what}?all=true{after}")
        yield from page[what]
        if not page["next"]:
            return
        after = f"&after={page['next']}"


def left_at_site(world: World, site: Site) -> Iterator[str]:
    seen = world.admin.get(f"/v1/sites/{site.name}")
    if seen["state"] != "up":
        yield f"it is {seen['state']}: {seen['reason']}"
    if seen["cpus_free"] != seen["cpus"]:
        yield f"only {seen['cpus_free']} of {seen['cpus']} CPUs count as free"
    found = {
        "in the spool": [path.name for path in site.spool.iterdir() if path.is_dir()],
        "in the journal": json.loads(site.gateway.command("jobs", "--json").stdout),
        "processes": list(harness.processes.inside(site.spool)),
        "in Slurm's queue": site.slurm and site.slurm.queue(),
        "Slurm's reservations": site.slurm and list(site.slurm.reservations())}
    yield from (f"{what}: {items[:5]}" for what, items in found.items() if items)


def leftovers(world: World) -> list[str]:
    found = []
    for what, rows in LEFT_IN_DATABASE.items():
        (count,), = world.postgres.sql(f"SELECT count(*) FROM gridspan.{rows}")
        found += [f"{count} {what}"] * bool(count)
    found += [problem["message"] for problem in world.admin.get("/v1/status")["problems"]]
    return found + [f"at {site.name}, {what}" for site in world.sites.values()
                    for what in left_at_site(world, site)]

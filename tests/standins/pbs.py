"""The commands of OpenPBS 23, with the faults that have been seen in it.

Switches: no-history; hidden (query_other_jobs is off); no-operator (owners cannot suspend)."""
import dataclasses
import json
import re
import signal
import time
from collections.abc import Mapping

from engine import (NODE, NODES, Amount, Call, Cause, Engine, Job, Reply, Reservation, Shares,
                    State, last, options, total, user)

LETTERS = {State.WAITING: "Q", State.HELD: "H", State.RUNNING: "R", State.SUSPENDED: "S",
           State.ENDED: "F"}
STATUSES = {Cause.TIME: -29, Cause.MEMORY: -27}
Record = Mapping[str, object]


def as_json(section: str, records: Mapping[str, Record]) -> str:
    head = {"timestamp": int(time.time()), "pbs_version": "23.06.06", "pbs_server": "head"}
    return json.dumps({**head, section: records} if records else head, indent="\t") + "\n"


def as_text(title: str, indent: str, records: Mapping[str, Record]) -> str:
    return "".join(f"{title}: {name}\n" + "".join(
        f"{indent}{key} = {value}\n" for key, value in record.items() if value != "") + "\n"
        for name, record in records.items())


def clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}" if seconds else ""


def resources(amount: Amount) -> dict[str, object]:
    values = {"ncpus": amount.cpus, "mem": amount.mib and f"{amount.mib * 1024}kb",
              "ngpus": amount.gpus}
    return {key: value for key, value in values.items() if value}


def vnodes(shares: Shares) -> str:
    return "+".join("(" + node + "".join(f":{key}={value}" for key, value in resources(
        amount).items()) + ")" for node, amount in shares)


def read_resources(call: Call, items: list[str]) -> tuple[Shares, dict[str, str]]:
    """The chunks, each with the host that it names, and all that -l says."""
    asked = {"select": "1:ncpus=1", **dict(item.split("=", 1) for item in items)}
    if others := asked.keys() - {"select", "place", "walltime"}:
        raise Reply(5, f'{call.name}: "-lresource=" cannot be used with "select" or "place", '
                       f"resource is: {min(others)}")
    shares = []
    for count, *words in (chunk.split(":") for chunk in asked["select"].split("+")):
        each = dict(word.split("=") for word in words)
        if others := each.keys() - {"ncpus", "mem", "ngpus", "mpiprocs", "ompthreads", "host"}:
            raise Reply(187, f"{call.name}: Unknown resource: {min(others)}")
        shares += [(each.get("host", ""), Amount(
            int(each["ncpus"]), int(each.get("mem", "0").removesuffix("mb")),
            int(each.get("ngpus", 0))))] * int(count)
    return shares, asked


def read_time(call: Call, text: str) -> int:
    seconds = int(time.mktime(time.strptime(text, "%Y%m%d%H%M.%S")))
    if seconds < time.time():
        raise Reply(238, f"{call.name}: Bad time specification(s)")
    return seconds


class Pbs(Engine):
    ending, suspension_frees = (signal.SIGTERM, signal.SIGKILL), True

    def variables(self, job: Job) -> dict[str, str]:
        file = self.folder / f"{job.id}.nodes"
        ranks = [int(ranks or 1) for count, ranks in re.findall(
            r"(?:^|\+)(\d+):(?:[^+]*mpiprocs=(\d+))?", job.asked) for _ in range(int(count))]
        file.write_text("".join(f"{node}\n" * count for (node, _), count in zip(job.shares, ranks)))
        return {"PBS_JOBID": f"{job.id}.head", "PBS_NODEFILE": str(file), "PBS_QUEUE": job.queue}

    # Jobs

    def qsub(self, call: Call) -> str:
        found, _ = options(call.args, "-h", "-N -q -A -l -m -S -j -o -v")
        shares, asked = read_resources(call, found.get("-l", []))
        queue, time_s = last(found, "-q", "usual"), int(asked.get("walltime", 0))
        place = asked.get("place", "free").split(":")
        if call.uid == 0:
            raise Reply(175, "qsub: Bad UID for job execution")
        if reservation := self.reservations.get(queue):
            limit = reservation.end - reservation.start
            too_big = min(total(reservation.shares).less(total(shares))) < 0
            if "exclhost" in place and not reservation.exclusive:
                raise Reply(60, "qsub: job and reservation have conflicting specification")
        elif queue not in self.queues:
            raise Reply(170, "qsub: Unknown queue")
        elif not self.queues[queue].open:
            raise Reply(173, "qsub: Queue is not enabled")
        else:
            limit, too_big = self.queues[queue].time_s, False
        if too_big or 0 < limit < time_s:
            raise Reply(188, "qsub: Job violates queue and/or server resource limits")
        if self.over_quota(call.uid):
            raise Reply(38, "qsub: would exceed queue generic's per-user limit")
        return "%d.head\n" % self.submit(Job(
            last(found, "-N", "STDIN"), call.uid, call.input, queue,
            [amount for _, amount in shares], "scatter" in place, "exclhost" in place, time_s,
            asked["select"], State.HELD if "-h" in found else State.WAITING,
            queue if reservation else "", variables=last(found, "-v", "")))

    def comment(self, job: Job) -> str:
        if job.cause in (Cause.OWNER, Cause.ADMIN):
            return f"Job run and terminated by {user(job.uid * (job.cause == Cause.OWNER))}@head"
        if job.state == State.WAITING and not job.reservation and not self.place(
                job, dict.fromkeys(self.queues[job.queue].nodes, NODE)):
            return "Can Never Run: Insufficient amount of resource: ncpus"
        return ""

    def describe(self, job: Job) -> Record:
        status = STATUSES.get(job.cause, 271) if job.cause else job.status
        return {
            "Job_Name": job.name, "Job_Owner": f"{user(job.uid)}@head",
            "job_state": LETTERS[job.state], "queue": job.queue, "exec_vnode": vnodes(job.shares),
            "Resource_List.ncpus": sum(chunk.cpus for chunk in job.chunks),
            "Resource_List.place": ("scatter" if job.scatter else "free")
            + ":exclhost" * job.exclusive,
            "Resource_List.select": job.asked, "Resource_List.walltime": clock(job.time_s),
            "stime": time.ctime(job.start) if job.start else "",
            "Variable_List": "HALF=.5,BASH_FUNC_module%%=() {  eval x;\n}" + job.variables,
            "comment": self.comment(job), "Exit_status": "" if job.status is None else status}

    def visible(self, call: Call) -> dict[str, Job]:
        return {f"{job.id}.head": job for job in self.jobs.values()
                if ("hidden" not in self.switches or call.uid in (0, job.uid))
                and not (job.state == State.ENDED and "no-history" in self.switches)}

    def qstat(self, call: Call) -> str:
        found, ids = options(call.args, "-E -x -f -w -B -Q", "-F")
        if "-B" in found:
            return as_json("Server", {"head": {
                "default_queue": "usual", "resv_enable": str("no-right" not in self.switches)}})
        if "-Q" in found:
            return as_json("Queue", {name: {
                "queue_type": "Execution", "enabled": str(queue.open), "started": "True",
                **({"resources_max": {"walltime": clock(queue.time_s)},
                    "default_chunk": {"Qlist": name}} if queue.time_s else {})}
                for name, queue in self.queues.items()})
        if "-x" in found and "no-history" in self.switches:
            raise Reply(0, f"qstat: PBS is not configured to maintain job history {ids[0]}")
        jobs = self.visible(call)
        shown = {name: self.describe(jobs[name]) for name in ids or jobs
                 if name in jobs and ("-x" in found or jobs[name].state != State.ENDED)}
        if ids and not shown:
            raise Reply(35, f"qstat: {ids[-1]} Job has finished, use -x or -H to obtain historical "
                        "job information") if ids[-1] in jobs else Reply(
                            153, f"qstat: Unknown Job Id {ids[-1]}")
        if "-F" in found:  # one variable spoils it, and without -E there is only the first job
            first = dict(list(shown.items())[:None if "-E" in found or not ids else 1])
            return as_json("Jobs", first).replace('"HALF=.5,', '{"HALF": .5}, "')
        return as_text("Job Id", "    ", shown)

    def qselect(self, call: Call) -> str:
        found, _ = options(call.args, "", "-u -q")
        return "".join(f"{name}\n" for name, job in self.visible(call).items()
                       if job.state != State.ENDED and last(found, "-q", job.queue) == job.queue
                       and user(job.uid) in last(found, "-u", user(job.uid)).split(","))

    def target(self, call: Call, name: str) -> Job:
        job = self.visible(call).get(name)
        if not job:
            raise Reply(153, f"{call.name}: Unknown Job Id {name}")
        if job.state == State.ENDED:
            raise Reply(35, f"{call.name}: Job has finished {name}")
        if call.uid not in (0, job.uid):
            raise Reply(159, f"{call.name}: Unauthorized Request  {name}")
        if self.is_cut_off(job):
            raise Reply(222, f"{call.name}: Server could not connect to MOM {name}")
        return job

    def qdel(self, call: Call) -> str:
        name, = call.args
        self.end(self.target(call, name), Cause.OWNER if call.uid else Cause.ADMIN)
        return ""

    def qsig(self, call: Call) -> str:
        found, (name,) = options(call.args, "", "-s")
        job, suspends = self.target(call, name), {"suspend": True, "resume": False}[found["-s"][0]]
        if call.uid and "no-operator" in self.switches:
            raise Reply(159, f"qsig: Unauthorized Request  {name}")
        if job.state != (State.RUNNING if suspends else State.SUSPENDED):
            raise Reply(168, f"qsig: Request invalid for state of job {name}")
        self.suspend(job, suspends)
        return ""

    # Nodes

    def describe_node(self, node: str) -> Record:
        jobs = [job for job in self.holders() if node in dict(job.shares)]
        reservations = [each for each in self.reservations.values() if node in dict(each.shares)]
        assigned = total([share for job in jobs if not job.reservation for share in job.shares] + [
            share for each in reservations if each.active() for share in each.shares], node)
        states = [state for state in ("down", "offline") if f"{state}:{node}" in self.switches]
        available = resources(NODE) | {"host": node, "Qlist": ",".join(
            name for name, queue in self.queues.items() if node in queue.nodes)}
        record: Record = {
            "state": ",".join(states) or ("job-exclusive" if any(job.exclusive for job in jobs) else
                                          "job-busy" if assigned.cpus == NODE.cpus else "free"),
            "pcpus": 1, "jobs": [f"{job.id}.head" for job in jobs],
            "resv": ", ".join(f"{each.id}.head" for each in reservations),
            "resources_available": available, "resources_assigned": resources(assigned)}
        return {key: value for key, value in record.items() if value not in ("", [])}

    def pbsnodes(self, call: Call) -> str:
        options(call.args, "-a -v", "-F")
        return as_json("nodes", {node: self.describe_node(node) for node in NODES})

    # Reservations

    def decide(self, wanted: Reservation, waits: bool) -> str:
        granted = self.has_room(wanted)
        if granted:
            self.reservations[wanted.id] = wanted
        word = "UNCONFIRMED" if not waits else "CONFIRMED" if granted else "DENIED"
        return f"{wanted.id}.head {word}\n"

    def pbs_rsub(self, call: Call) -> str:
        found, _ = options(call.args, "", "-I -N -U -l -R -E")
        shares, asked = read_resources(call, found["-l"])
        if call.uid and "no-right" in self.switches:
            raise Reply(159, "pbs_rsub: Requestor not authorized to make reservations")
        return self.decide(Reservation(
            f"R{self.next_id()}", last(found, "-N", "NULL"), call.uid,
            read_time(call, last(found, "-R")), read_time(call, last(found, "-E")), shares,
            "exclhost" in asked.get("place", "")), "-I" in found)

    def reservation(self, call: Call, name: str) -> Reservation:
        found = self.reservations.get(name.removesuffix(".head"))
        if not found:
            raise Reply(236, f"{call.name}: Unknown Reservation Id {name}")
        if call.uid not in (0, found.uid):
            raise Reply(159, f"{call.name}: Unauthorized Request  {name}")
        return found

    def pbs_ralter(self, call: Call) -> str:
        found, (name,) = options(call.args, "", "-I -R -E")
        old = self.reservation(call, name)
        if "-R" in found and old.active() and any(
                job.reservation == old.id for job in self.unfinished()):
            raise Reply(1, "pbs_ralter: Reservation not empty")
        return self.decide(dataclasses.replace(
            old, start=read_time(call, last(found, "-R")) if "-R" in found else old.start,
            end=read_time(call, last(found, "-E"))), "-I" in found)

    def pbs_rdel(self, call: Call) -> str:
        self.unreserve(self.reservation(call, call.args[0]))
        return ""

    def pbs_rstat(self, call: Call) -> str:
        options(call.args, "-f", "")
        return as_text("Resv ID", "", {f"{each.id}.head": {
            "Reserve_Name": each.name, "Reserve_Owner": f"{user(each.uid)}@head",
            "reserve_state": "RESV_RUNNING" if each.active() else "RESV_CONFIRMED",
            "reserve_start": time.ctime(each.start), "reserve_end": time.ctime(each.end),
            "queue": each.id, "Resource_List.place": "free" + ":exclhost" * each.exclusive,
            "resv_nodes": vnodes(each.shares)} for each in self.reservations.values()})

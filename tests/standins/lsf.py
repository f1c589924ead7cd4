"""The commands of LSF 10, as its manuals and its users describe them.

Its unit of memory is GB, so that a bare number shows. Switches: chatter (before each answer);
omit (listings leave out jobs that run); plain (what is not found is said on stderr alone)."""
import dataclasses
import json
import re
import signal
import time
from collections.abc import Mapping, Sequence

from engine import (NODE, NODES, Amount, Call, Cause, Engine, Job, Reply, Reservation, State,
                    last, options, total, user)

WORDS = {State.WAITING: "PEND", State.HELD: "PSUSP", State.RUNNING: "RUN", State.SUSPENDED: "USUSP"}
REASONS = {None: "", Cause.OWNER: "TERM_OWNER: job killed by owner",
           Cause.ADMIN: "TERM_ADMIN: job killed by root or an LSF administrator",
           Cause.REQUEUE: "TERM_REQUEUE_ADMIN: job killed and requeued by an LSF administrator",
           Cause.TIME: "TERM_RUNLIMIT: job killed after reaching LSF run time limit",
           Cause.MEMORY: "TERM_MEMLIMIT: job killed after reaching LSF memory usage limit"}
GROUPS = {"rack1": ("n1",)}
Record = Mapping[str, object]


def refusal(why: str) -> Reply:
    return Reply(255, f"{why}. Job not submitted.")


def read_time(text: str) -> int:
    return int(time.mktime(time.strptime(text, "%Y:%m:%d:%H:%M")))


def read_selection(requirement: str) -> tuple[tuple[str, ...], str]:
    """The hosts that it allows, and the rest of it."""
    found = re.match(r"select\[(hname[=!]='\w+'(?: && hname[=!]='\w+')*)\] ?", requirement)
    terms = re.findall(r"([=!])='(\w+)'", found[1]) if found else []
    nodes = (node for node in NODES if all((node == name) == (sign == "=") for sign, name in terms))
    return tuple(nodes), requirement[found.end() if found else 0:]


def read_chunks(slots: int, requirement: str, gpu: str) -> tuple[list[Amount], bool, str]:
    """The chunks, whether each has its own host, and the requirement as bjobs shows it."""
    asked = re.fullmatch(r"(?:span\[(hosts=1|ptile=\d+|block=\d+)\] ?)?"
                         r"(?:rusage\[mem=(\d+)(MB)?(/host|/task)?\])?", requirement)
    gpus = re.fullmatch(r"(?:num=(\d+)/host:j_exclusive=yes)?", gpu)
    if not asked or not gpus:
        raise refusal("Error in rusage section")
    span, _, size = (asked[1] or "block=1").partition("=")
    cpus = slots if span == "hosts" else int(size)
    mib = int(asked[2] or 0) * (1 if asked[3] else 1024)
    shown = f"select[type == local] order[r15s:pg] rusage[mem={mib / 1024:.6f}{asked[4] or ''}] "
    chunk = Amount(cpus, mib * (1 if asked[4] == "/host" else cpus), int(gpus[1] or 0))
    return [chunk] * (slots // cpus), span == "ptile", shown


class Lsf(Engine):
    ending, suspension_frees = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL), False
    overtime, requeue_s = (signal.SIGUSR2,), 2

    def variables(self, job: Job) -> dict[str, str]:
        return {"LSB_JOBID": str(job.id), "LSB_QUEUE": job.queue, "LSB_MCPU_HOSTS": "".join(
            f"{node} {total(job.shares, node).cpus} " for node in dict(job.shares))}

    def room_for(self, job: Job) -> dict[str, Amount]:
        taken = [share for other in self.holders() for share in other.taken()]
        return {node: NODE.less(total(taken, node))._replace(cpus=room.cpus)
                for node, room in super().room_for(job).items()}

    def chatter(self) -> str:
        return "LSF is processing your request. Please wait ...\n" * ("chatter" in self.switches)

    def table(self, call: Call, found: dict[str, list[str]], records: Sequence[Record]) -> str:
        if "-json" not in found:
            raise Reply(255, f"{call.name}: the stand-in prints only -json")
        rows = [record if "ERROR" in record else
                {name.upper(): str(record[name]) for name in last(found, "-o").split()}
                for record in records]
        return self.chatter() + json.dumps(
            {"COMMAND": call.name, call.name[1:].upper(): len(rows), "RECORDS": rows},
            indent=2, separators=(",", ":")).replace("/", "\\/") + "\n"

    # Jobs

    def bsub(self, call: Call) -> str:
        found, _ = options(call.args, "-H -x", "-J -q -P -U -o -n -R -M -gpu -W")
        slots, time_s = int(last(found, "-n", "1")), int(last(found, "-W", "0")) * 60
        nodes, requirement = read_selection(last(found, "-R"))
        chunks, scatter, shown = read_chunks(slots, requirement, last(found, "-gpu"))
        names, reservation = last(found, "-q", "usual").split(), last(found, "-U")
        if call.uid == 0:
            raise refusal("Root job submission is disabled")
        if unknown := set(names) - self.queues.keys():
            raise refusal(f"{min(unknown)}: No such queue")
        if not (names := [name for name in names if self.queues[name].open]):
            raise refusal("closed: Queue has been closed")
        if not (names := [name for name in names if not 0 < self.queues[name].time_s < time_s]):
            raise refusal("RUNLIMIT: Cannot exceed queue's hard limit(s)")
        if slots > NODE.cpus * len(self.queues[names[0]].nodes):
            raise refusal("Too many processors requested")
        if reservation and reservation not in self.reservations:
            raise refusal("The specified reservation does not exist")
        if self.over_quota(call.uid):
            reached = f"User <{user(call.uid)}>: Pending job threshold reached"
            raise refusal(reached) if call.tries else Reply(124, "the real bsub would wait here")
        number = self.submit(Job(
            last(found, "-J", "sh"), call.uid, call.input, names[0], chunks, scatter, "-x" in found,
            time_s, shown, State.HELD if "-H" in found else State.WAITING, reservation, nodes))
        return (f"{self.chatter()}Job <{number}> is submitted to "
                f"{'' if '-q' in found else 'default '}queue <{names[0]}>.\n")

    def describe(self, job: Job) -> Record:
        hosts = {node: total(job.shares, node) for node in dict(job.shares)}
        state = WORDS.get(job.state, "EXIT" if job.status or job.cause else "DONE")
        return {
            "jobid": job.id, "user": user(job.uid), "job_name": job.name,
            "stat": ("ZOMBI" if job.cause else "UNKWN") if self.is_cut_off(job) else state,
            "exit_reason": REASONS[job.cause] if job.state == State.ENDED else "",
            "pend_reason": "New job is waiting for scheduling;" * (job.state == State.WAITING),
            "nreq_slot": sum(chunk.cpus for chunk in job.chunks),
            "exec_host": ":".join(f"{each.cpus}*{node}" for node, each in hosts.items()),
            "finish_time": time.strftime("%b %e %H:%M L", time.localtime(job.start + job.time_s))
            if job.start and job.time_s else "",
            "effective_resreq": job.asked, "exclusive": "Y" if job.exclusive else "N",
            "gpu_alloc": ";".join(f"{node}:" + ",".join(list("01"[:each.gpus]) * each.cpus)
                                  for node, each in hosts.items() if each.gpus)}

    def bjobs(self, call: Call) -> str:
        found, ids = options(call.args, "-r -json", "-u -o")
        if not ids:
            jobs = [job for job in self.unfinished()
                    if last(found, "-u", user(call.uid)) in ("all", user(job.uid))
                    and (job.state == State.RUNNING or "-r" not in found)
                    and (job.state != State.RUNNING or "omit" not in self.switches)]
            if not jobs and "plain" in self.switches:
                raise Reply(0, "No unfinished job found")
            return self.table(call, found, [self.describe(job) for job in jobs])
        unknown = {name: f"Job <{name}> is not found" for name in ids if int(name) not in self.jobs}
        records = [self.describe(self.jobs[int(name)]) for name in ids if name not in unknown]
        if "plain" in self.switches and unknown:
            raise Reply(255, "\n".join(unknown.values()),
                        self.table(call, found, records) if records else "")
        records += [{"JOBID": name, "ERROR": error} for name, error in unknown.items()]
        raise Reply(255 if unknown and len(ids) > 1 else 0, "", self.table(call, found, records))

    def bkill(self, call: Call) -> str:
        name, = call.args
        job = self.jobs.get(int(name))
        if not job or job.state == State.ENDED:
            raise Reply(255, f"Job <{name}>: " + ("Job has already finished" if job else
                                                  "No matching job found"))
        if call.uid not in (0, job.uid):
            raise Reply(255, f"Job <{name}>: User permission denied")
        self.end(job, Cause.OWNER if call.uid else Cause.ADMIN)
        if self.is_cut_off(job):
            raise Reply(255, f"Job <{name}>: Operation is in progress")
        return f"Job <{name}> is being terminated\n"

    # Hosts and queues

    def describe_host(self, node: str) -> Record:
        jobs = [job for job in self.holders() if node in dict(job.shares)]
        used = total([share for job in jobs for share in job.shares], node)
        status = ("unavail" if self.is_down(node) else
                  "closed_Adm" if f"offline:{node}" in self.switches else
                  "closed_Excl" if any(job.exclusive for job in jobs) else
                  "closed_Full" if used.cpus == NODE.cpus else "ok")
        return {"host_name": node, "status": status, "max": NODE.cpus, "njobs": used.cpus,
                "ssusp": 0, "ususp": sum(total(job.shares, node).cpus for job in jobs
                                         if job.state == State.SUSPENDED),
                "ngpus": NODE.gpus, "ngpus_alloc": used.gpus}

    def bhosts(self, call: Call) -> str:
        found, names = options(call.args, "-X -json", "-o")
        return self.table(call, found, [self.describe_host(node) for name in names or NODES
                                        for node in GROUPS.get(name, (name,))])

    def bqueues(self, call: Call) -> str:
        found, names = options(call.args, "-json", "-o")
        if unknown := set(names) - self.queues.keys():
            raise Reply(255, f"{min(unknown)}: No such queue")
        return self.table(call, found, [{
            "queue_name": name, "status": "Open:Active" if queue.open else "Closed:Active",
            "hosts": "all" if queue.nodes == NODES else "rack1/+1 ", "max_tasklimit": "",
            "max_runlimit": f"{queue.time_s / 60} min" if queue.time_s else ""}
            for name in names for queue in [self.queues[name]]])

    def lshosts(self, _: Call) -> str:
        return "HOST_NAME  type   model  cpuf ncpus maxmem maxswp server RESOURCES\n" + "".join(
            f"{node}       X86_64 Xeon   12.5     4     4G      -    Yes ()\n" for node in NODES)

    def bparams(self, _: Call) -> str:
        return "lsb.params\n\tDEFAULT_QUEUE = usual \n\tRESOURCE_RESERVE_PER_TASK = Y\n"

    def lsadmin(self, _: Call) -> str:
        return "LIM configuration\n\tLSF_UNIT_FOR_LIMITS = GB\n"

    # Reservations. They hold slots, and leave the rest to the jobs that come first.

    def grant(self, call: Call, wanted: Reservation, slots: dict[str, int]) -> None:
        if call.uid and ("no-right" in self.switches or call.uid != wanted.uid):
            raise Reply(255, "User permission denied")
        wanted.shares = [(node, Amount(count)) for node, count in slots.items() if count]
        periods = dataclasses.replace(wanted, start=wanted.start // 600 * 600,
                                      end=-(-wanted.end // 600) * 600)
        if wanted.end - wanted.start < 600:
            raise Reply(255, "The reservation is shorter than 10 minutes")
        if not wanted.shares or not self.has_room(periods):
            raise Reply(255, "Not enough processors to meet the reservation's requirements")
        self.reservations[wanted.id] = wanted

    @staticmethod
    def begin(text: str) -> int:
        if read_time(text) < time.time():
            raise Reply(255, "The begin time cannot be earlier than the current time")
        return read_time(text)

    def brsvadd(self, call: Call) -> str:
        found, _ = options(call.args, "", "-N -u -n -m -b -e")
        name = last(found, "-N")
        if name in self.reservations or not re.fullmatch(r"[A-Za-z][\w-]{0,38}", name):
            raise Reply(255, f"{name}: Bad or duplicate reservation name")
        self.grant(call, Reservation(name, name, call.uid, self.begin(last(found, "-b")),
                                     read_time(last(found, "-e")), []),
                   {last(found, "-m"): int(last(found, "-n"))})
        return f'Reservation "{name}" is created\n'

    def reservation(self, name: str) -> Reservation:
        if name not in self.reservations:
            raise Reply(255, f"{name}: Invalid advance reservation ID")
        return self.reservations[name]

    def brsvmod(self, call: Call) -> str:
        found, (*verb, name) = options(call.args, "", "-n -m -b -e")
        wanted = dataclasses.replace(self.reservation(name))
        slots = {node: amount.cpus for node, amount in wanted.shares}
        if verb:
            change = int(last(found, "-n")) * {"addhost": 1, "rmhost": -1}[verb[0]]
            slots[last(found, "-m")] = slots.get(last(found, "-m"), 0) + change
        elif "-b" in found and wanted.active():
            raise Reply(255, "Cannot modify the begin time of an active reservation")
        else:
            wanted.start = self.begin(last(found, "-b")) if "-b" in found else wanted.start
            wanted.end = read_time(last(found, "-e"))
        self.grant(call, wanted, slots)
        return f'Reservation "{name}" is modified\n'

    def brsvdel(self, call: Call) -> str:
        self.unreserve(self.reservation(call.args[0]))
        return f"Reservation {call.args[0]} is being deleted\n"

    def brsvs(self, call: Call) -> str:
        found, _ = options(call.args, "-w", "-p")
        if "-p" in found:
            if "no-right" in self.switches:
                raise Reply(255, "No reservation policy found")
            return "Policy Name: everyone\nUsers: all\nHosts: all\nTime Window: all\n"
        if not self.reservations:
            raise Reply(0, "No reservation found")
        text = "RSVID        TYPE      USER       NCPUS          RSV_HOSTS     TIME_WINDOW\n"
        for each in self.reservations.values():
            window = "-".join(time.strftime("%-m/%-d/%-H/%-M", time.localtime(end))
                              for end in (each.start, each.end))
            first, *others = (f"{node}:0 / {amount.cpus}" for node, amount in each.shares)
            text += (f"{each.id} user {user(each.uid)} 0 / {total(each.shares).cpus} {first} "
                     f"{window}  \n" + "".join(f"{'':45}{host}\n" for host in others))
        return text

"""A site that a test plays by hand, speaking the gateway protocol."""
import base64
import contextlib
import hashlib
import itertools
import secrets
import threading

from .basics import until

CHUNK = 1 << 20


def node(name="n1", cpus=4, memory_mib=0, gpus=0, **fields):
    """An idle node, unless `fields` say otherwise."""
    return {"name": name, "cpus": cpus, "cpus_free": cpus, "memory_mib": memory_mib,
            "memory_mib_free": memory_mib, "gpus": gpus, "gpus_free": gpus, **fields}


def encode(data):
    return base64.b64encode(data).decode()


def chunks_of(data):
    return [data[start:start + CHUNK] for start in range(0, len(data), CHUNK)]


def bundle(*chunks):
    return b"".join(len(chunk).to_bytes(4, "big") + chunk for chunk in chunks)


def entry(name, data):
    """A manifest's entry. The names "stdout" and "stderr" stand for the streams."""
    where = {"kind": name} if name in ("stdout", "stderr") else {"path": name}
    return {**where, "size": len(data),
            "chunks": [hashlib.sha256(chunk).hexdigest() for chunk in chunks_of(data)]}


def file_set(**files):
    """A NewFileSet that carries its contents."""
    return {"files": [entry(name, data) for name, data in files.items()],
            "chunks": [encode(chunk) for data in files.values() for chunk in chunks_of(data)]}


def submit(client, count=1, spec=None, **request):
    """Submits `true` and returns the ids, or for one job its id."""
    job = {"command": ["true"], "request": request, **(spec or {})}
    ids = [job["id"] for job in client.post("/v1/jobs", {"jobs": [job] * count})["jobs"]]
    return ids[0] if count == 1 else ids


class PlayedSite:
    """Joins and reports `nodes`. `orders` has the latest order for each job that it was sent,
    and `parts` the latest list of parts."""

    def __init__(self, centre, name, *nodes, **status):
        self.name, self.client = name, centre.enrol(centre.invite_site(name))
        self.nodes, self.status = list(nodes or [node()]), status
        self.journal, self.epoch, self.after, self.orders = secrets.token_hex(16), 0, 0, {}
        self.parts, self.answered, self.refuses = [], set(), None
        self.connect()

    def hello(self):
        reply = self.client.post("/v1/gateway/hello", {
            "protocol": 1, "adapter": "played", "journal": self.journal, "epoch": self.epoch,
            "after": self.after})
        self.session, self.numbers = reply["session"], itertools.count(1)
        if not reply["paused"]:
            self.epoch, self.after = reply["epoch"], reply["after"]
        return reply

    def connect(self):
        reply = self.hello()
        self.report(all_nodes=True, nodes=self.nodes, status=self.status)
        return reply

    def message(self, **fields):
        return {"protocol": 1, "session": self.session, **fields}

    def report(self, **fields):
        self.client.post("/v1/gateway/report",
                         self.message(**{"number": next(self.numbers), **fields}))

    def poll(self, wait_s=0, keep=True):
        """Returns the new orders. Unless it is to `keep` them, it acts as if they were lost."""
        reply = self.client.post("/v1/gateway/orders",
                                 self.message(after=self.after, wait_s=wait_s))
        if keep:
            self.after = reply["number"]
            self.orders.update((order["job"], order) for order in reply["orders"])
            self.parts = reply.get("parts", self.parts)
        return reply["orders"]

    def order_for(self, job, **expected):
        """Polls until the job's order has the `expected` fields."""
        def arrived():
            order = self.orders.get(job)
            return order if order and expected.items() <= order.items() else None
        return until(lambda: arrived() or (self.poll(1) and arrived()), what=f"order for {job}")

    def status_of(self, job, phase, **fields):
        return {"token": self.order_for(job)["token"], "phase": phase, **fields}

    def start(self, job, **fields):
        self.report(attempts=[self.status_of(job, "running", **fields)])

    def end(self, job, outcome="completed", **fields):
        if outcome == "completed":
            fields.setdefault("exit_code", 0)
        self.report(attempts=[self.status_of(job, "ended", outcome=outcome, **fields)])
        return self.orders.pop(job)

    def answer(self, part, state, **fields):
        self.answered.add((part["token"], part["revision"]))
        enforcer = "site" if self.status.get("can_reserve") else "federation"
        self.report(parts=[{"token": part["token"], "revision": part["revision"], "state": state,
                            "enforced_by": enforcer, **fields}])

    def oblige(self):
        """Answers each part that is new. It holds them, unless `refuses` has a cause."""
        for part in self.parts:
            if (part["token"], part["revision"]) not in self.answered:
                self.answer(part, "released" if part["release"] else
                            "refused" if self.refuses else "held", message=self.refuses)

    @property
    def held(self):
        return [part for part in self.parts if not part["release"]]

    @contextlib.contextmanager
    def obliging(self):
        """Polls and obliges in the background. Meanwhile nothing else may poll or report."""
        done = threading.Event()

        def serve():
            while not done.wait(0.02):
                self.poll()
                self.oblige()
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield self
        finally:
            done.set()
            thread.join()

"""One centre and roomy played sites for the tests of arrays and dependencies."""
from harness import until
from harness.played import PlayedSite, node

FINAL = ("completed", "failed", "timeout", "cancelled")


class Flow:
    """Works as the user "una". Two sites have `cpus` each."""

    def __init__(self, lab, cpus):
        self.centre = lab.centre()
        self.centre.set("site.timeout", "1h")
        self.user, self.other = (self.centre.enrol(self.centre.invite_user(name))
                                 for name in ("una", "otto"))
        self.sites = [PlayedSite(self.centre, name, node(cpus=cpus)) for name in ("east", "west")]

    def batch(self, *specs, client=None):
        jobs = [{"command": ["true"], **spec} for spec in specs]
        return [job["id"] for job in (client or self.user).post("/v1/jobs", {"jobs": jobs})["jobs"]]

    def submit(self, **spec):
        return self.batch(spec)[0]

    def refusal(self, *specs):
        jobs = [{"command": ["true"], **spec} for spec in specs]
        return self.user.request("POST", "/v1/jobs", {"jobs": jobs}).json["error"]

    def job(self, job):
        return self.user.get(f"/v1/jobs/{job}")

    def state(self, job):
        return self.job(job)["state"]

    def counts(self, job):
        return self.job(job)["array"]["counts"]

    def history(self, job):
        return [event["event"] for event in self.job(job)["history"]]

    def elements(self, job, query="all=true"):
        return {int(element["id"].partition("_")[2]): element["state"]
                for element in self.user.get(f"/v1/jobs?array={job}&{query}")["jobs"]}

    def act(self, action, *ids, **fields):
        reply = self.user.post(f"/v1/jobs/{action}", {"ids": ids, **fields})
        assert reply["refused"] == []
        return reply

    def modify(self, job, **fields):
        return self.user.call("PATCH", f"/v1/jobs/{job}", fields)

    def settle(self):
        """Returns the orders of the live attempts, by job, once the scheduler has nothing to do."""
        seen = []
        while len(seen) < 3 or seen[-1] != seen[-3]:
            self.centre.sql("INSERT INTO gridspan.inbox (kind, id) VALUES ('job', 0);"
                            " NOTIFY gridspan_scheduler")
            until(lambda: not self.centre.sql("SELECT 1 FROM gridspan.inbox UNION ALL"
                                              " SELECT 1 FROM gridspan.reviews LIMIT 1"))
            seen.append(self.centre.sql("SELECT last_value FROM gridspan.events_id_seq"))
        for site in self.sites:
            while site.poll():
                pass
        return {job: order for site in self.sites for job, order in site.orders.items()}

    def site_of(self, job):
        return until(lambda: next((site for site in self.sites if job in site.orders), None)
                     or [site.poll() for site in self.sites] and None, what=f"order for {job}")

    def start(self, job):
        self.site_of(job).start(job)

    def end(self, *jobs, outcome="completed", **fields):
        """In one report from each site."""
        homes = {job: self.site_of(job) for job in jobs}
        code = {"completed": 0, "failed": 1}.get(outcome)
        for site in self.sites:
            ended = [{"token": site.orders.pop(job)["token"], "phase": "ended", "outcome": outcome,
                      "exit_code": code, **fields} for job in jobs if homes[job] is site]
            if ended:
                site.report(attempts=ended)

    def clear(self):
        """Ends whatever a test has left."""
        admin = self.centre.admin
        while ids := [job["id"] for job in admin.get("/v1/jobs")["jobs"]]:
            admin.post("/v1/jobs/cancel", {"ids": ids})
            self.end(*self.settle(), outcome="withdrawn")
        assert "deadlock" not in self.centre.api.output() + self.centre.scheduler.output()
        assert "refused a statement" not in self.centre.scheduler.output()


def of(array, *indices):
    return [f"{array}_{index}" for index in indices]


def after(kind, parent):
    """A spec's fields. A number is a position in the batch."""
    field = "position" if isinstance(parent, int) else "job"
    return {"dependencies": [{"type": kind, field: parent}]}

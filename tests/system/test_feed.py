"""The scheduler follows changes, and knows what it would know from reading everything."""
import random

from harness import until
from harness.played import PlayedSite, node, submit


class Walk:
    """Does to a site and its jobs whatever can change what the scheduler keeps of them."""

    def __init__(self, centre, name, draws):
        self.centre, self.draws, self.names = centre, draws, ["n1", "n5", "n9"]
        self.site = PlayedSite(centre, name, *map(node, self.names), can_suspend=True)

    def some_node(self, name):
        uses = [{"token": order["token"], "cpus": 1} for order in self.site.orders.values()
                if self.draws.random() < 0.2]
        return node(name, cpus_free=self.draws.randrange(5), uses=uses,
                    state=self.draws.choice(["up", "up", "up", "down"]))

    def change_nodes(self):
        """Some change, come or go."""
        names = self.draws.sample([f"n{i}" for i in range(10)], 3)
        whole = self.draws.random() < 0.3
        self.site.report(all_nodes=whole, nodes=list(map(self.some_node, names)))

    def change_attempt(self, job):
        admin, draws, site = self.centre.admin, self.draws, self.site
        draws.choice([
            lambda: site.report(attempts=[site.status_of(job, "queued")]),
            lambda: site.start(job, counted=draws.random() < 0.7),
            lambda: site.start(job, counted=True, suspended=True,
                               started_at="2020-01-01T00:00:00Z"),
            lambda: site.report(attempts=[site.status_of(job, "exited")]),
            lambda: site.end(job, draws.choice(["completed", "lost", "withdrawn"])),
            lambda: admin.request("POST", f"/v1/jobs/{job}/{draws.choice(['cancel', 'hold'])}"),
            lambda: self.centre.sql("UPDATE gridspan.jobs SET priority = %s WHERE id = %s",
                                    draws.randrange(99), job.partition("_")[0]),
            lambda: self.centre.sql("UPDATE gridspan.elements SET own_priority = %s"
                                    " WHERE token = %s", draws.randrange(99),
                                    site.orders[job]["token"]),
        ])()

    def step(self):
        self.site.poll()
        if self.site.orders and self.draws.random() < 0.75:
            self.change_attempt(self.draws.choice(sorted(self.site.orders)))
        else:
            self.change_nodes()
        self.site.report()


def test_the_sites_as_followed_are_the_sites_as_read_whole(lab):
    """With this variable the scheduler reads each site both ways, and aborts if they differ."""
    centre = lab.centre(env={"GRID_TEST_CHECK_MIRROR": "1"})
    centre.set("preempt.min_runtime", "0s")
    draws = random.Random(1)
    walks = [Walk(centre, name, draws) for name in ("a", "b")]
    submit(centre.admin, spec={"array": "1-8"})
    walks[0].site.order_for(submit(centre.admin, sites=["a"]))
    submit(centre.admin, 40)
    for step in range(120):
        draws.choice(walks).step()
        if step % 30 == 15:
            centre.set("scheduler.ageing", f"{step}h")
            submit(centre.admin, spec={"queue": "urgent"}, cpus_per_task=3)
    until(lambda: not centre.scheduler.running() or not centre.sql("SELECT 1 FROM gridspan.inbox"))
    assert centre.scheduler.running(), centre.scheduler.output()
    assert centre.scheduler.output().count("this scheduler leads") == 1
    assert centre.sql("SELECT 1 FROM gridspan.attempts WHERE outcome IS NOT NULL")


def test_a_change_of_the_charter_keeps_the_waiting_jobs_without_reading_them(lab):
    centre = lab.centre()
    site = PlayedSite(centre, "site", node(cpus=1))
    centre.admin.post("/v1/sites/site/drain")
    first, second = submit(centre.admin, 2)
    centre.admin.get("/v1/shares")
    centre.sql("UPDATE gridspan.jobs SET priority = 9 WHERE id = %s", second)  # with no news of it
    centre.admin.post("/v1/accounts", {"name": "lab"})
    assert "lab" in [share["name"] for share in centre.admin.get("/v1/shares")["shares"]]
    centre.admin.post("/v1/sites/site/resume")
    assert [order["job"] for order in until(lambda: site.poll(1))] == [first]
    site.end(first)
    site.end(second)

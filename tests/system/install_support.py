"""The machines of docs/operators.md, and a reader who types the manual's blocks on them."""
import json
import os
import re
import shutil

from harness import FULL, ROOT, run
from harness.host import CENTRE_NAME, CENTRE_PORT, USER, Host
from harness.slurm import PROMPT, SLURM_SITE

REPOSITORY = "/srv/gridspan"
FIRST_JOB = ("2. Start the centre", "3. Add the sites", "4. Add a user, and run a job",
             "5. Before you open it")


def blocks(page, heading, language="sh"):
    """Those between a heading and the next."""
    text = (ROOT / "docs" / page).read_text()
    section = re.split(r"\n##+ ", re.split(rf"\n##+ {re.escape(heading)}\n", text)[1])[0]
    found = re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)
    assert found
    return found


def build_from_git(host, heading, env=()):
    """Follows a section of install.md on a repository of the checkout as it is, committed or not.
    Only the full size optimises. A compiler cache must lie where hosts see it, as in /opt."""
    repository = host.path(REPOSITORY)
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(None, names.stdout.split("\0")):
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, repository / name)
    host.root(f"chown -R {USER} {REPOSITORY}")
    host.type(f"cd {REPOSITORY}; git init -q; git add -f .\n"
              "git -c user.name=test -c user.email=test@example.org commit -qm Snapshot")

    env = [*env, *(f"{key}={value}" for key, value in os.environ.items()
                   if key.startswith("CCACHE_") or key == "CMAKE_C_COMPILER_LAUNCHER")]
    if not FULL:
        host.path("/tmp/quick.cmake").write_text(
            'set(CMAKE_C_FLAGS_RELWITHDEBINFO -O0 CACHE STRING "")\n')
        env.append("CMAKE_TOOLCHAIN_FILE=/tmp/quick.cmake")
    block, = blocks("install.md", heading)
    host.type(block.replace("URL", f"file://{REPOSITORY}"), env, timeout=3600)


def remove_sources(host):
    host.root(f"rm -r {REPOSITORY} /home/{USER}/gridspan")


class Campus:
    """The hosts as the page expects to find them. It replaces only the word INVITATION."""

    def __init__(self, lab, image=None):
        self.centre = Host(lab, "centre", image).serve()
        self.north, self.south, self.laptop = (
            Host(lab, name, image).dial(self.centre) for name in ("north", "south", "laptop"))
        self.hosts = (self.centre, self.north, self.south, self.laptop)
        self.invitation = ""
        # What installing PostgreSQL does, where it is not installed already.
        self.centre.root('pg_createcluster --start "$(ls /usr/lib/postgresql | tail -1)" main')
        shutil.copy(SLURM_SITE, self.north.path("/root"))
        self.north.root("mkdir /srv/slurm /scratch -p; cat >/srv/slurm/local.conf\n"
                        "/root/slurm-site start /srv/slurm north 6817 1 2\n"
                        "ln -s /srv/slurm/slurm.conf /etc/slurm",
                        input=f"{PROMPT}PartitionName=batch Nodes=ALL\n")

    def type(self, host, text):
        said = host.type(text.replace("INVITATION", self.invitation))
        self.invitation = [self.invitation, *re.findall(r"gridspan-(?:site|user)\.\S+", said)][-1]
        return said

    def follow(self, *headings):
        for block in (block for heading in headings for block in blocks("operators.md", heading)):
            for name in re.match("# on (.*)", block)[1].split(" and "):
                self.type(getattr(self, name), block)

    def grid(self, words):
        """As the operator."""
        return json.loads(self.centre.type(f"grid {words} --json 2>/dev/null"))

    def check_first_job(self):
        assert self.laptop.type("cat first/north.txt first/south.txt") == "north\nsouth\n"
        jobs = [job for job in self.grid("jobs --all") if job["name"] == "job.sh"]
        assert sorted((job["site"], job["user"], job["account"], job["state"]) for job in jobs) == [
            (site, "ada", "physics", "completed") for site in ("north", "south")]
        assert {("north", "slurm"), ("south", "local")} <= {
            (site["name"], site["adapter"]) for site in self.grid("sites")}
        assert self.centre.path("/var/lib/gridspan/centre/grid.backup").stat().st_size > 0

        portal = self.laptop.type("grid portal 2>/dev/null").split("#")[0]
        assert portal == f"https://{CENTRE_NAME}:{CENTRE_PORT}/"
        assert "<title>" in self.laptop.type(
            f"curl --fail --cacert .config/gridspan/client.authority.pem {portal}")

        for host, unit, account in self.services():
            assert [host.unit(unit, key) for key in ("ActiveState", "UnitFileState", "NRestarts")] \
                == ["active", "enabled", "0"]
            assert host.root(f"ps -o user:32= {host.unit(unit, 'MainPID')}").strip() == account
            assert host.root(f"systemd-analyze verify {unit}.service 2>&1") == ""
        assert f":{CENTRE_PORT} " in self.centre.root("ss -Hltn")
        assert self.south.root("ss -Hlntu") == ""

    def services(self):
        return [(self.centre, "gridspan-api", "gridspan"),
                (self.centre, "gridspan-scheduler", "gridspan"),
                (self.north, "gridspan-gateway", "gridspan-gateway"),
                (self.south, "gridspan-gateway", "gridspan-gateway")]

"""Jobs under mapped local accounts, through the real setuid helper, on each manager."""
import ctypes
import functools
import os
import pwd
import re
import shutil
import socket
import subprocess
import sys

import pytest

from harness import UNPRIVILEGED, GridEngine, HTCondor, Lsf, Pbs, alive, kill, run, until
from harness.accounts import Accounts
from harness.processes import give, inside, popen_options
from reserve_support import reserve
from site_support import COUNT, GATE, READY, Site, holds
from url_servers import Web

MAP = "[users]\nalma = gs-alma\nboris = gs-boris\n"
SECRET = "what no job may read"
UIDS = {"gs-alma": 52001, "gs-boris": 52002, "gs-team": 52003, "gs-pool1": 52004, "gs-pool2": 52005}


@pytest.fixture(scope="module")
def accounts(site_centre, module_lab):
    made = Accounts(module_lab)
    for name, uid in UIDS.items():
        (made.add(name, uid) / ".profile").write_text(f"export PROFILE=of-{name}\n")
    made.add_group("gs-project", 52100, "gs-alma")
    made.add("gs-daemon", 517)
    made.add("gs-alias", UIDS["gs-alma"], UIDS["gs-alma"])
    made.add("gs-wheel", 52011, 0)
    made.add("gs-insider", 52012, made.gateway_group)
    return made


@pytest.fixture(scope="session")
def people(site_centre):
    centre, _ = site_centre
    return {name: centre.add_user(name) for name in ("alma", "boris", "cora", "dev", "emil")}


@pytest.fixture(scope="module")
def cluster_of(accounts, module_lab):
    """Slurm hides each user's jobs from the others, and so from the gateway, unless that is its
    operator."""
    state = give(module_lab.folder("state", 0o700), UNPRIVILEGED)
    operated = f"SlurmUser={UNPRIVILEGED}\nStateSaveLocation={state}\n"
    makers = {"slurm": lambda lab, name: lab.slurm(name, settings="PrivateData=jobs\n"),
              "operated-slurm": lambda lab, name: lab.slurm(name, settings=operated),
              "htcondor": HTCondor, "gridengine": GridEngine}
    return functools.cache(lambda manager: makers[manager](module_lab, "mapped"))


class MappedSite(Site):
    def __init__(self, lab, centre, people, accounts, *join_args, mapping=MAP, start=True):
        spool = give(lab.folder("spool", 0o700), UNPRIVILEGED)
        super().__init__(lab, centre, people["alma"], *join_args, f"--spool={spool}", start=False,
                         settings={"account_helper": accounts.helper, "poll_interval": "1s"})
        self.spool, self.people, self.accounts = spool, people, accounts
        self.write_map(mapping)
        if start:
            self.gateway.start().await_ready(lambda: self.seen()["node_count"])

    def write_map(self, text):
        self.accounts.map.write_text(f"[site]\nspool = {self.spool}\n{text}")

    def of(self, name):
        """Later jobs are this user's."""
        self.user = self.people[name]
        return self

    def folder(self, job):
        return self.spool / self.attempt(job)["token"]


@pytest.fixture
def new_mapped_site(lab, site_centre, people, accounts):
    def make(*join_args, **options):
        return MappedSite(lab, site_centre[0], people, accounts, *(join_args or ["--cpus=4"]),
                          **options)

    return make


def site_on(cluster, lab, new_mapped_site):
    lab.callback(cluster.reset)
    return new_mapped_site(f"--adapter={cluster.adapter}",
                           *(f"--env={key}={value}" for key, value in cluster.variables.items()))


@pytest.fixture(params=["local", "slurm", "htcondor", "gridengine"])
def site(request, lab, new_mapped_site, cluster_of):
    if request.param == "local":
        return new_mapped_site()
    return site_on(cluster_of(request.param), lab, new_mapped_site)


def test_a_job_and_its_files_belong_to_the_mapped_account(site, folder):
    (folder / "data").mkdir()
    (folder / "data/in").write_bytes(large := os.urandom(3 << 20))
    os.utime(folder / "data/in", (1e9, 1e9))
    (folder / "job.sh").write_text(
        "#!/bin/bash\ngrep -E '^(Uid|Gid|Groups)' /proc/self/status | xargs; echo $USER $PROFILE\n"
        "stat -c '%U %Y' data/in; find .. ! -user gs-alma; cp data/in out\n"
        "ls /proc/self/fd | xargs\n")
    said = site.user.grid("submit", "--wait", "--site", site.name, "job.sh", cwd=folder).stdout
    said = re.sub(r" \d{7}\n", "\n", said, 1)  # the group by which Grid Engine tracks a job
    assert said.splitlines() == [f"Uid:{' 52001' * 4} Gid:{' 52001' * 4} Groups: 52001 52100",
                                 "gs-alma of-gs-alma", "gs-alma 1000000000", "0 1 2 3"]
    assert (folder / "out").read_bytes() == large
    assert until(site.history)[0]["local_account"] == "gs-alma"
    assert site.folders() == []


def test_a_checkpoint_is_stored_and_restored_as_the_mapped_account(new_mapped_site):
    job = new_mapped_site().run(
        "[ $GRID_RESUMED = 0 ] || exec stat -c '%U %s' state/a\n"
        "mkdir state; echo abc >state/a; grid-checkpoint; exit 1",
        retries=1, checkpoint={"files": ["state"]})
    assert (job["state"], job["stdout"]) == ("completed", "gs-alma 4\n")


def test_urls_are_moved_as_the_mapped_account(new_mapped_site, lab):
    site = new_mapped_site("--cpus=1", "--url-schemes=http", "--url-networks=127.0.0.1")
    web = Web(lab)
    urls = [{"direction": "in", "path": "data/in", "url": web.add("in", b"1") + "?key"},
            {"direction": "out", "path": "*", "url": f"{web.origin}/out/"}]
    job = site.run(f"stat -c %U data data/in; ls {site.gateway.dir}/{{transfers,downloads}}\n"
                   f"chmod 600 data/in; ln -s {site.gateway.dir}/gateway.pem link", urls=urls)
    assert (job["state"], job["stdout"]) == ("completed", "gs-alma\n" * 2)
    assert job["stderr"].count("Permission denied") == 2
    assert web.files == {"in": b"1", "out/data/in": b"1"}


def test_two_users_jobs_cannot_reach_each_other_or_the_gateway(site):
    first = site.start(f"echo '{SECRET}' | tee mine; {READY}{GATE} cat mine")
    theirs, private = site.folder(first), site.gateway.dir
    assert SECRET in (theirs / "work/mine").read_text()
    tries = [f"cat {theirs}/work/mine", f"cat {theirs}/stdout", f"cat {theirs}/job",
             f"ls {theirs}", f"touch {theirs}/result", f"mv {theirs} {theirs}.moved",
             f"cat {private}/gateway.pem", f"cat {private}/journal/log", f"ls {private}/cache",
             f"touch {site.runner()}", f"mkdir {site.spool}/new", f"{site.accounts.helper} gs-alma"]
    second = site.of("boris").run("id -un\n" + "\n".join(tries), env={"LC_ALL": "C"})
    assert second["stdout"] == "gs-boris\n"
    complaints = second["stderr"].splitlines()
    assert len(complaints) == len(tries) and all("Permission denied" in c for c in complaints)
    site.go()
    assert site.of("alma").finish(first)["stdout"] == f"{SECRET}\n" * 2


def test_links_planted_in_the_spool_lead_nowhere(site, lab):
    """The targets are open to the gateway, or to the job's own account, or to root alone."""
    for owner in UNPRIVILEGED, "gs-alma", "root":
        target = give(lab.folder("target", 0o700), owner)
        (target / "file").write_text(SECRET)
        give(target / "file", owner).chmod(0o600)
        before = (target / "file").stat()
        (site.marks / "go").unlink(missing_ok=True)
        job = site.start(f"ln -s {target}/file link; ln -s {target} folder; cd ..\n"
                         f"for name in stdout control manager.log; do ln -sf {target}/file $name\n"
                         f"done; {READY}{GATE}"
                         + (f"mv work away; ln -s {target} work" if owner == "gs-alma" else
                            "mkdir work/shut; touch work/shut/x; chmod 0 work/shut"))
        if owner != "gs-alma":  # as a job can where the kernel does not protect hard links
            os.link(target / "file", site.folder(job) / "work/hard")
        site.signal(job, "CONT")
        until(lambda: f"{site.folder(job).name}/control" in site.gateway.output())
        site.go()
        done = site.finish(job)
        assert done["state"] == "failed" and "cannot read" in done["reason"]
        fetched = lab.folder("fetched")
        site.user.grid("fetch", job, "--to", fetched, status=None)
        assert SECRET not in done["stdout"] + "".join(
            path.read_text() for path in fetched.rglob("*") if path.is_file())
        until(lambda: not site.folders())
        after = (target / "file").stat()
        assert (target / "file").read_text() == SECRET and os.listdir(target) == ["file"]
        assert (after.st_uid, after.st_mode, after.st_mtime) == (
            before.st_uid, before.st_mode, before.st_mtime)


def test_a_restarted_gateway_finds_signals_and_evicts_mapped_jobs(site):
    script = 'trap \'touch "$MARKS/$USER"\' USR1; ' + READY + "while :; do sleep 0.1; done"
    first = site.start(script, requeue=False)
    second = site.of("boris").start(script, requeue=False)
    site.gateway.kill()
    site.gateway.start()
    site.signal(second, "USR1")
    until((site.marks / "gs-boris").exists)
    holds(lambda: [job["phase"] for job in site.json("jobs")] == ["running"] * 2, 2)
    assert {job["local_account"] for job in site.json("jobs")} == {"gs-alma", "gs-boris"}
    site.act("cancel", second)
    assert site.finish(second)["state"] == "cancelled"
    site.gateway.stop()
    folder = site.of("alma").folder(first)
    site.command("evict")
    until(lambda: not inside(folder))
    site.gateway.start()
    site.finish(first)
    assert site.outcomes(first) == ["evicted"]


@pytest.mark.parametrize("kind", [Pbs, Lsf])
def test_pbs_and_lsf_are_asked_as_each_jobs_holder(kind, lab, new_mapped_site):
    """PBS hides the jobs from the gateway, and LSF lists none that runs."""
    cluster = kind(lab, kind.adapter)
    cluster.admin("on", "hidden", "omit")
    site = site_on(cluster, lab, new_mapped_site)
    first = site.start(f"id -un; {READY} sleep 300")
    second = site.of("boris").start(f"id -un; {READY} sleep 300")
    site.act("cancel", second)
    assert (site.finish(second)["state"], site.finish(second)["stdout"]) == (
        "cancelled", "gs-boris\n")
    local_id, = until(lambda: len(cluster.queue()) == 1 and cluster.queue())
    cluster.admin("end", "memory", local_id)
    assert site.of("alma").finish(first)["stdout"] == "gs-alma\n"
    assert site.outcomes(first) == ["out_of_memory"]


def held_job_of_boris(pbs, *options):
    return pbs.run("qsub", "-h", *options, input="true", account="gs-boris").stdout.strip()


def test_a_namesake_of_another_account_does_not_end_a_hidden_job(lab, new_mapped_site):
    cluster = Pbs(lab, "pbs")
    cluster.admin("on", "hidden")
    site = site_on(cluster, lab, new_mapped_site)
    job = site.start(READY + GATE)
    namesake = held_job_of_boris(cluster, "-N", f"grid-{site.folder(job).name}")
    second = site.of("boris").start(READY + GATE)
    holds(lambda: site.of("alma").outcomes(job) == [None], 2)
    cluster.run("qdel", namesake, account="gs-boris")
    holds(lambda: site.outcomes(job) == [None], 3)
    site.go()
    assert [site.finish(job)["state"], site.of("boris").finish(second)["state"]] == [
        "completed"] * 2


@pytest.mark.parametrize("site", ["operated-slurm"], indirect=True)
def test_a_namesake_of_another_account_does_not_stand_in_for_a_job(site, cluster_of):
    slurm = cluster_of("operated-slurm")
    site.of("boris").run("true")
    site.of("alma").hooks.set("runner-before-claim")
    job = site.submit("true")
    site.hooks.reached("runner-before-claim")
    real, = slurm.queue()
    slurm.sbatch("--begin=now+600", f"--job-name=grid-{site.folder(job).name}", account="gs-boris")
    slurm.run("scancel", "--signal=KILL", real)
    until(lambda: site.outcomes(job)[0] == "withdrawn")


def test_a_variable_of_one_pbs_job_cannot_end_another(lab, new_mapped_site):
    cluster = Pbs(lab, "pbs")
    site = site_on(cluster, lab, new_mapped_site)
    site.of("boris").run("true")
    site.of("alma").hooks.set("before-submit")
    job = site.submit(READY + GATE)
    site.hooks.reached("before-submit")
    held_job_of_boris(cluster, "-v", "X=\nJob Id: 3.head\n"
                      f"    Job_Name = grid-{site.folder(job).name}\n"
                      "    Job_Owner = gs-alma@head\n    job_state = F")
    site.hooks.clear()
    site.user.await_state(job, "running")
    assert "3.head" in cluster.queue()
    holds(lambda: site.outcomes(job) == [None], 3)
    site.go()
    site.finish(job)
    assert site.outcomes(job) == ["completed"]


@pytest.mark.parametrize("site", ["operated-slurm", "gridengine"], indirect=True)
def test_a_mapped_job_runs_in_a_native_reservation(site):
    until(lambda: site.seen()["can_reserve"])
    booking = reserve(site.user, "--site", site.name, "--cpus", 8, "--insist")
    assert site.run("id -un", {"reservation": booking["id"]})["stdout"] == "gs-alma\n"
    site.user.grid("unreserve", booking["id"])


def helpers(site, account):
    return [pid for pid in inside(site.accounts.top)
            if run("cat", f"/proc/{pid}/cmdline", status=None).stdout
            == f"{site.accounts.helper}\0{account}\0"]


def test_a_job_cannot_signal_its_helper_and_outlives_it(new_mapped_site):
    site = new_mapped_site()
    job = site.start(COUNT + READY + GATE + "echo done")
    for pid in until(lambda: helpers(site, "gs-alma")):
        assert "not permitted" in run("sh", "-c", f"kill -0 {pid}", account="gs-alma",
                                      status=1).stderr
        kill(pid)
    site.go()
    assert (site.finish(job)["stdout"], site.mark("runs")) == ("done\n", ["1"])
    site.gateway.kill()
    until(lambda: not helpers(site, "gs-alma"))


def test_what_a_killed_runner_leaves_is_ended(new_mapped_site):
    site = new_mapped_site()
    job = site.start('echo $$ >"$MARKS/pid"; ' + READY + "exec sleep 300", requeue=False)
    site.kill_runner(job)
    site.finish(job)
    assert site.outcomes(job) == ["lost"]
    until(lambda: not alive(int(site.mark("pid")[0])))


def test_a_pool_gives_each_user_one_account_for_good(new_mapped_site, site_centre):
    site = new_mapped_site(mapping="[users]\nalma = gs-alma\n[pool]\naccounts = gs-pool1 gs-pool2")

    def account_of(user):
        return site.of(user).run("id -un")["stdout"].strip()

    assert [account_of(user) for user in ("cora", "alma", "dev")] == [
        "gs-pool1", "gs-alma", "gs-pool2"]
    site.gateway.restart()
    assert account_of("dev") == "gs-pool2"
    assert "no local account left" in site.of("emil").run("true")["reason"]
    (site.gateway.dir / "pool/cora").unlink()
    assert account_of("emil") == "gs-pool1"


def test_an_account_that_returns_to_the_pool_is_still_its_first_users(new_mapped_site):
    site = new_mapped_site(mapping="[pool]\naccounts = gs-pool1")
    for pool, user, account in [("gs-pool1", "cora", "gs-pool1"), ("gs-pool2", "cora", "gs-pool2"),
                                ("gs-pool1 gs-pool2 gs-team", "dev", "gs-team")]:
        site.write_map(f"[pool]\naccounts = {pool}")
        site.command("reload")
        assert site.of(user).run("id -un")["stdout"] == f"{account}\n"


def test_the_map_reloads_and_a_bad_one_is_refused_by_line(new_mapped_site, site_centre):
    site = new_mapped_site()
    for line, words in [
            ("cora = root", "it is root"), ("cora = gs-daemon", "a system account"),
            (f"cora = {UNPRIVILEGED}", "the gateway's own"), ("cora = gs-wheel", "root's group"),
            ("cora = gs-insider", "the gateway's group"), ("cora = gs-alias", "second name"),
            ("cora = a, b", "one local account"), ("cora =", "one local account"),
            ("alma = gs-team", "already set"), ("[pool]\naccounts = gs-alma", "named twice")]:
        site.write_map(MAP + line)
        complaint = site.command("reload", status=1).stderr
        assert f".conf, line {6 + line.count(chr(10))}:" in complaint and words in complaint
    site.write_map(MAP)
    assert site.run("id -un")["stdout"] == "gs-alma\n"

    centre, _ = site_centre
    centre.admin.post("/v1/accounts", {"name": (team := f"team-{site.name}")})
    site.people["fay"] = centre.login(
        centre.admin.post("/v1/users", {"name": f"fay-{site.name}", "account": team})["invitation"])
    site.write_map(f"{MAP}cora = gs-gone\n[accounts]\n{team} = gs-team\n")
    assert 'no local account "gs-gone"' in site.command("reload").stderr
    until(lambda: team in str(centre.sql("SELECT status FROM sites")))
    assert site.of("fay").run("id -un")["stdout"] == "gs-team\n"
    assert 'no local account "gs-gone"' in site.of("cora").run("true")["reason"]


def test_a_gateway_does_not_start_on_an_unsafe_setup(new_mapped_site, lab):
    site = new_mapped_site(start=False)
    accounts = site.accounts
    for path, mode in (accounts.map, 0o664), (accounts.map.parent, 0o757):
        path.chmod(mode)
        complaint = site.command("run", status=1).stderr
        path.chmod(mode & 0o755)
        assert f"{path} must belong to root" in complaint
    accounts.map.write_text(f"[site]\nspool = /elsewhere\n{MAP}")
    assert "names the spool /elsewhere" in site.command("run", status=1).stderr
    assert "names the spool /elsewhere" in site.command("check", status=1).stdout
    site.write_map("[users]\nalma = gs-absent\n")
    assert re.search('^warning +map .*no local account "gs-absent"', site.command("check").stdout,
                     re.M)
    site.write_map(MAP)
    assert "the helper works" in site.command("check").stdout
    site.configure(account_helper=shutil.copyfile(accounts.helper, lab.folder() / "plain"))
    next(lab.top.glob("*/plain")).chmod(0o755)
    assert "setuid" in site.command("run", status=1).stderr
    site.configure(spool="spool")
    assert "outside the gateway's own" in site.command("run", status=1).stderr


def test_a_gateway_refuses_a_spool_that_another_could_replace(new_mapped_site, lab):
    site = new_mapped_site(start=False)
    for owner, mode in ("root", 0o777), ("gs-boris", 0o755):
        above = give(lab.folder("above", mode), owner)
        (above / "spool").mkdir()
        link = lab.folder("safe", 0o755) / "spool"
        link.symlink_to(give(above / "spool", UNPRIVILEGED))
        for site.spool in above / "spool", link:
            site.configure(spool=site.spool)
            site.write_map(MAP)
            assert f"whoever can change {above} " in site.command("check", status=1).stdout


def test_the_helper_checks_for_itself_whom_it_becomes(accounts):
    def greeting(name, **options):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.shutdown(socket.SHUT_WR)
            status = subprocess.run([accounts.helper, name], stdin=theirs, timeout=60,
                                    **{**popen_options(UNPRIVILEGED, {}), **options}).returncode
            return status, ours.recv(4096).decode(errors="replace")

    unfit = ["root", "gs-daemon", UNPRIVILEGED, "gs-wheel", "gs-insider"]
    accounts.map.write_text("[site]\nspool = /nowhere\n[pool]\naccounts = gs-alma "
                            + " ".join(unfit))
    assert greeting("gs-alma")[0] == 0
    status, said = greeting("gs-alma", group=52100, extra_groups=[accounts.gateway_group])
    assert status == 1 and "the gateway's group" in said
    for name, words in [("gs-boris", "does not name"), *((n, "no job may run") for n in unfit)]:
        status, said = greeting(name)
        assert status == 1 and words in said
    os.chown(accounts.map, pwd.getpwnam(UNPRIVILEGED).pw_uid, -1)
    status, said = greeting("gs-alma")
    accounts.map.unlink()
    assert status == 1 and "must belong to root" in said
    assert "not by hand" in run(accounts.helper, "gs-alma", account=UNPRIVILEGED, status=2).stderr


GLIB = ctypes.CDLL("libglib-2.0.so.0")
GLIB.g_variant_parse.restype = GLIB.g_variant_get_data.restype = ctypes.c_void_p


def ask(channel, request, arguments):
    """Sends a request of adapters/helper_wire.h, with arguments in GVariant's text form."""
    message = ctypes.c_void_p(GLIB.g_variant_parse(
        None, f"(uint32 {request}, b'', <{arguments}>)".encode(), None, None, None))
    data = ctypes.string_at(GLIB.g_variant_get_data(message), GLIB.g_variant_get_size(message))
    channel.sendall(len(data).to_bytes(8, sys.byteorder) + data)
    return hear(channel)


def hear(channel):
    """Returns "done", or else the reply with its message."""
    size = int.from_bytes(channel.recv(8, socket.MSG_WAITALL), sys.byteorder)
    reply = channel.recv(size, socket.MSG_WAITALL)
    return "done" if reply[0] else reply.decode(errors="replace")


def test_the_helper_refuses_all_but_its_list_of_requests(new_mapped_site, accounts):
    open_file, _, make_folder, publish, remove, list_folder, start, _, signal, variable = range(10)
    site = new_mapped_site()
    theirs = site.folder(site.of("boris").start(READY + GATE)).name
    own, nothing = "a" * 32, "@aay []"
    ours, far = socket.socketpair()
    with far:
        helper = subprocess.Popen([accounts.helper, "gs-alma"], stdin=far,
                                  **popen_options(UNPRIVILEGED, {}))
    with helper, ours:
        assert hear(ours) == ask(ours, make_folder, f"(b'{own}',)") == "done"
        (site.spool / own / "link").symlink_to(accounts.top / "home/gs-alma")
        for request, arguments, words in [
                (10, "()", "does not know"), (open_file, "(1, 2)", "does not know"),
                (open_file, f"(b'{theirs}/job', uint32 0)", "another account's folder"),
                (remove, f"(b'{theirs}',)", "another account's folder"),
                (remove, f"(b'{site.runner().name}',)", "outside the attempts' folders"),
                (make_folder, "(b'mine',)", "outside the attempts' folders"),
                (open_file, f"(b'{own}/../format', uint32 0)", ".."),
                (open_file, f"(b'{site.gateway.dir}/gateway.pem', uint32 0)", "gateway.pem"),
                (open_file, f"(b'{own}/link/.profile', uint32 0)", "link"),
                (list_folder, f"(b'{own}/link', uint64 9)", "link"),
                (open_file, f"(b'{own}/file', uint32 9)", "to open that"),
                (publish, f"(b'{own}', b'job', b'')", "but a claim or a result"),
                (start, f"(b'{own}/log', [b'/bin/true'], {nothing})", "but a runner"),
                (signal, f"({site.gateway.pid}, 0)", "another account's process"),
                (signal, "(-1, 0)", "another account's process"),
                (variable, f"({site.gateway.pid}, b'PATH')", "that variable")]:
            assert words in ask(ours, request, arguments)
        assert ask(ours, remove, f"(b'{own}',)") == "done"
    assert site.folders() == [theirs] and (accounts.top / "home/gs-alma/.profile").exists()
    site.go()


def test_an_old_folder_of_a_mapped_account_is_removed(new_mapped_site):
    site = new_mapped_site(start=False)
    site.configure(folders="1s")
    kept = site.spool / ("a" * 32 + ".kept")
    (kept / "work").mkdir(0o700, parents=True)
    for path in kept, kept / "work":
        os.chown(path, UIDS["gs-alma"], UIDS["gs-alma"])
    site.gateway.start().await_ready(lambda: site.folders() == [])

"""Notifications, through a real mail server and real HTTPS receivers."""
import datetime
import json
import threading
import time

import pytest

from harness import openapi, program, run, size, until
from harness.centre import Api
from harness.played import PlayedSite, node, submit
from receivers import LOGIN, STALL, Hooks, MailServer, documented_verify, other_secret
from url_servers import make_certificate

END = {"notify": {"on": ["end"]}}


class World:
    def __init__(self, lab):
        self.lab, self.certificate = lab, make_certificate(lab)
        self.smtp = MailServer(lab, self.certificate, "starttls")
        self.hooks = Hooks(lab, self.certificate)
        self.centre = centre = lab.centre()
        self.plain_config = centre.config.read_text()
        self.at_first = [centre.admin.request("POST", "/v1/destinations", {"to": to}).code
                         for to in ("ada@example.org", self.hooks.url("/first"))]
        for key, value in {"site.timeout": "1h", "notify.mail_domains": "Example.org; *.lab.test",
                           "notify.webhook_hosts": "127.0.0.1, localhost",
                           "notify.webhook_networks": "127.0.0.1", "notify.retry_pause": "1s",
                           "notify.mail_interval": "1s"}.items():
            centre.set(key, value)
        self.restart()
        self.site = PlayedSite(centre, "north", node(cpus=64))

    def restart(self, **mail):
        mail = {"server": f"smtp://127.0.0.1:{self.smtp.port}", "from": "grid@example.org",
                "user": LOGIN[0], "password": LOGIN[1], "ca_file": self.certificate[0], **mail}
        self.centre.config.write_text(
            f"{self.plain_config}[webhooks]\nca_file = {self.certificate[0]}\n[mail]\n"
            + "".join(f"{key} = {value}\n" for key, value in mail.items()))
        self.centre.api.stop()
        self.centre.api.start()

    def user(self, name, *targets):
        """A client whose destinations are these addresses, and webhooks at these paths."""
        client = self.centre.enrol(self.centre.invite_user(name))
        client.secrets = [client.post("/v1/destinations", {
            "to": self.hooks.url(to) if to.startswith("/") else to})["secret"] for to in targets]
        return client

    def run(self, job, outcome="completed", **fields):
        self.site.start(job, started_at=datetime.datetime.utcnow().isoformat() + "Z")
        self.site.end(job, outcome, **fields)


@pytest.fixture(scope="module")
def world(module_lab):
    return World(module_lab)


def cancelled(user, count=1, **spec):
    """Jobs that end at once."""
    ids = submit(user, count, {"hold": True, **END, **spec})
    user.post("/v1/jobs/cancel", {"ids": ids if count > 1 else [ids]})
    return ids


def log(user, query=""):
    reply = user.request("GET", f"/v1/notifications?{query}")
    openapi.check_reply("GET", "/v1/notifications", reply)
    return reply.json["notifications"]


def given_up(user, count=1):
    until(lambda: len(log(user, "state=failed")) >= count)
    return log(user, "state=failed")


def send_test(user, name):
    return user.post(f"/v1/destinations/{name}/test")


def test_only_what_the_operator_allows_can_be_a_destination(world):
    assert world.at_first == ["forbidden", "forbidden"]
    user, port = world.user("picky", "a@example.org", "a@x.lab.test"), world.hooks.port
    for code, targets in {
            "forbidden": ["a@notexample.org", "a@example.org.test", "a@lab.test",
                          f"https://127.0.0.2:{port}/"],
            "invalid_input": ["ada", "a%b.test@example.org", "a@b.test@example.org", "",
                              "a@example.org\r\nRCPT TO:<b@example.org>", "A <a@example.org>",
                              f"http://127.0.0.1:{port}/", f"https://u:p@127.0.0.1:{port}/"],
            "already_exists": ["a@EXAMPLE.org"]}.items():
        for to in targets:
            assert user.request("POST", "/v1/destinations", {"to": to}).code == code, to
    codes = [user.request("POST", "/v1/destinations", {"to": f"n{n}@example.org"}).code
             for n in range(9)]
    assert codes == [None] * 8 + ["over_limit"]
    for key, value in [("mail_domains", "a@example.org"), ("webhook_hosts", "https://a.test"),
                       ("webhook_networks", "a.test")]:
        reply = world.centre.admin.request("PUT", f"/v1/settings/notify.{key}", {"value": value})
        assert reply.code == "invalid_input"


def test_a_jobs_end_is_mailed_and_posted_and_its_name_stays_text(world):
    user = world.user("ada", "ada@example.org", "/ada?key=1")
    name = "翼 <b>\r\nBcc: eve@example.org\r\n\r\n.\r\nQUIT"
    silent = submit(user)
    job = submit(user, spec={"name": name, "notify": {"on": ["end"], "to": ["ada@example.org"]}})
    assert "example.org" not in json.dumps(world.site.order_for(job)["spec"]).replace("eve@ex", "")
    world.run(silent)
    world.run(job, "failed", exit_code=3)

    mail, = world.smtp.wait("ada@example.org")
    spelt = name.replace("\r", "\\x0d").replace("\n", "\\n")
    assert mail["Subject"] == f"[Gridspan] Job {job} ({spelt}) has failed" and not mail.defects
    assert (mail["From"], mail["To"]) == ("Gridspan <grid@example.org>", "ada@example.org")
    assert "Bcc" not in mail and abs(mail["Date"].datetime.timestamp() - time.time()) < 120
    for said in spelt, "status 3", "north", f"grid fetch {job}", f"{world.centre.url}/#/jobs/{job}":
        assert said in mail.get_content()
    envelope = world.smtp.envelopes[-1]
    assert envelope.rcpt_tos == ["ada@example.org"] and world.smtp.logins[-1] == LOGIN
    assert envelope.content.isascii() and max(map(len, envelope.content.splitlines())) <= 78

    (_, headers, body), = world.hooks.wait("/ada?key=1")
    verify, secret = documented_verify(), user.secrets[1]
    assert verify(secret, headers, body)
    assert not verify(other_secret(), headers, body) and not verify(secret, headers, body + b" ")
    event, = json.loads(body)["events"]
    shown = user.get(f"/v1/jobs/{job}")
    assert event["type"] == "job.ended" and event["job"].pop("elements") is None
    assert event["job"] == {field: shown[field] for field in event["job"]}
    assert until(lambda: [each for each in log(user, "state=sent")
                          if each["id"] == headers["webhook-id"] == json.loads(body)["id"]])
    assert secret not in json.dumps(user.get("/v1/destinations"))


def test_each_occasion_is_told_in_order_and_an_array_as_a_whole(world):
    user = world.user("olive", "/occasions")

    def asking(*occasions, **spec):
        return submit(user, spec={"notify": {"on": occasions}, **spec})

    world.run(asking("fail", "timeout"))
    world.run(asking("timeout"), "failed", exit_code=1)
    late = asking("timeout")
    world.run(late, "timeout")
    retried = asking("begin", "fail", "requeue", retries=1)
    for _ in range(2):
        world.run(retried, "failed", exit_code=1)
    array = asking("begin", "end", array="1-3")
    for index, outcome in (1, "completed"), (2, "failed"), (3, "completed"):
        world.run(f"{array}_{index}", outcome)
    events = world.hooks.events("/occasions", 7)
    assert [(each["job"]["id"], each["type"], each["job"]["state"]) for each in events] == [
        (late, "job.ended", "timeout"), (retried, "job.started", "running"),
        (retried, "job.requeued", "pending"), (retried, "job.started", "running"),
        (retried, "job.ended", "failed"), (array, "job.started", "running"),
        (array, "job.ended", "failed")]
    assert events[-1]["job"]["elements"] == {"completed": 2, "failed": 1}


def test_a_batch_is_no_flood_and_several_apis_tell_each_event_once(world):
    user, count = world.user("bulk", "bulk@example.org", "/bulk"), size(500, 5000)
    second = Api(world.centre.config, world.lab.port(), world.lab.log("api"), None)
    world.lab.callback(second.stop)
    second.start()
    ids = cancelled(user, count)
    assert [event["job"]["id"] for event in world.hooks.events("/bulk", count)] == ids
    mail, = world.smtp.wait("bulk@example.org")
    second.stop()
    assert len(world.hooks.calls["/bulk"]) == count // 100
    assert mail["Subject"] == f"[Gridspan] Jobs: {count} cancelled"
    assert mail.get_content().count("was cancelled") == 100
    assert f"There are {count - 100} more" in mail.get_content()


def test_the_pause_between_mails_doubles(world):
    user = world.user("steady", "steady@example.org")
    world.centre.set("notify.mail_interval", "10m")

    def let_pass(minutes):
        world.centre.sql("UPDATE gridspan.notifications SET created_at = created_at"
                         " - %s * interval '1m' WHERE target = 'steady@example.org'", minutes)

    for count in 1, 2:
        cancelled(user)
        world.smtp.wait("steady@example.org", count)
        let_pass(11)
    cancelled(user), cancelled(user)
    assert send_test(user, "mail")["state"] == "sent" and len(log(user)) == 3
    let_pass(10)
    assert world.smtp.wait("steady@example.org", 4)[3]["Subject"].endswith("Jobs: 2 cancelled")
    world.centre.set("notify.mail_interval", "1s")


def test_a_user_cannot_have_more_than_a_hundred_mails_sent_in_an_hour(world):
    user = world.user("eager", "eager@example.org")
    world.centre.sql("""INSERT INTO gridspan.notifications (user_id, kind, target, events, counts,
        since, state, tries) SELECT id, 'mail', n || '@example.org', '[{"type": "test"}]',
        '{"test": 1}', now(), 'sent', 1 FROM gridspan.members, generate_series(1, 99) n
        WHERE name = 'eager'""")
    cancelled(user, notify={"on": ["end"], "to": ["one@example.org", "two@example.org"]})
    failed, = given_up(user)
    assert failed["to"] == "two@example.org" and "at most 100 mails" in failed["failure"]
    assert user.request("POST", "/v1/destinations/mail/test").code == "over_limit"
    assert world.smtp.wait("one@example.org") and not world.smtp.mails("eager@example.org")


def test_a_reservations_changes_are_told(world):
    user = world.user("booker", "booker@example.org", "/booker")
    user.post("/v1/destinations", {"to": world.hooks.url("/jobs-only"), "about": "jobs"})
    with world.site.obliging():
        booked = user.post("/v1/reservations", {"parts": [{"cpus": 2}], "start": "+1d",
                                                "duration_s": 60, "name": "class"})["id"]
        mail = world.smtp.wait("booker@example.org")[0]
        user.call("PATCH", f"/v1/reservations/{booked}", {"duration_s": 120})
        user.call("DELETE", f"/v1/reservations/{booked}")
        events = world.hooks.events("/booker", 3)
    assert [event["type"] for event in events] == [
        "reservation.confirmed", "reservation.changed", "reservation.deleted"]
    assert events[0]["reservation"]["end"] < events[1]["reservation"]["end"]
    assert mail["Subject"] == f"[Gridspan] Reservation {booked} (class) is confirmed"
    assert "2 CPUs at north" in mail.get_content() and not world.hooks.calls["/jobs-only"]


def test_failures_are_retried_with_growing_pauses_across_a_crash(world):
    user = world.user("patient", "patient@example.org", "/flaky")
    world.hooks.answers["/flaky"] = [503, 404]
    world.smtp.answers["patient@example.org"] = ["451 Try later"]
    cancelled(user)
    until(lambda: sum(bool(each["failure"]) for each in log(user)) == 2)
    world.centre.api.kill()
    world.centre.api.start()
    first, second, third = world.hooks.wait("/flaky", 3)
    assert second.at - first.at >= 1 and third.at - second.at >= 2
    assert first.body == third.body and first.headers["webhook-id"] == third.headers["webhook-id"]
    assert first.headers["webhook-timestamp"] < third.headers["webhook-timestamp"]
    assert documented_verify()(user.secrets[1], third.headers, third.body)
    until(lambda: len(log(user, "state=sent")) == 2)
    assert len(world.smtp.mails("patient@example.org")) == 1


def test_slow_receivers_hold_up_nobody_and_a_try_that_is_cut_off_is_made_again(world):
    paths, go = [f"/slow{n}" for n in range(10)], threading.Event()
    slow, quick = world.user("slow", *paths), world.user("quick", "quick@example.org", "/quick")
    for path in paths:
        world.hooks.answers[path] = [go, go]
    cancelled(slow)
    for path in paths:
        world.hooks.wait(path)
    cancelled(quick)
    until(lambda: len(log(quick, "state=sent")) == 2)
    assert {(each["state"], each["failure"]) for each in log(slow)} == {("pending", None)}

    # A process that is stopped gives its tries back. Those of a killed one wait for their lease.
    world.restart()
    for path in paths:
        world.hooks.wait(path, 2)
    world.centre.api.kill()
    go.set()
    world.centre.sql("UPDATE gridspan.notifications SET next_at = next_at - interval '60s'")
    world.centre.api.start()
    until(lambda: len(log(slow, "state=sent")) == 10)
    assert len({call.body for call in world.hooks.calls["/slow0"]}) == 1


def test_one_user_cannot_take_every_thread_by_replacing_stalled_webhooks(world):
    greedy, other, go = world.user("greedy"), world.user("modest", "/modest"), threading.Event()

    def stall(paths):
        for each in greedy.get("/v1/destinations")["destinations"]:
            greedy.call("DELETE", f"/v1/destinations/{each['name']}")
        for path in paths:
            world.hooks.answers[path] = [go]
            greedy.post("/v1/destinations", {"to": world.hooks.url(path)})
        cancelled(greedy)

    for turn in "ab":
        stall([f"/{turn}{n}" for n in range(10)])
        world.hooks.wait(f"/{turn}9")
    stall(["/last"])
    assert send_test(other, "webhook")["state"] == "sent" and log(greedy)[0]["tries"] == 0
    go.set()
    world.hooks.wait("/last")


def test_a_stalled_mail_server_holds_up_neither_webhooks_nor_a_stop(world):
    user = world.user("stuck", "stuck@example.org", "/stuck")
    world.smtp.answers["stuck@example.org"] = [STALL]
    cancelled(user)
    until(lambda: not world.smtp.answers["stuck@example.org"])
    assert send_test(user, "webhook")["state"] == "sent"
    world.restart()
    assert world.smtp.wait("stuck@example.org")
    assert [(each["tries"], each["failure"]) for each in log(user) if each["kind"] == "mail"] == [
        (2, None)]


def test_what_cannot_arrive_is_given_up_visibly(world):
    user = world.user("unlucky", "unlucky@example.org", "/moved?token=private", "/down")
    world.hooks.answers.update({"/moved?token=private": [307], "/down": [500] * 9})
    world.smtp.answers["unlucky@example.org"] = ["550 No such user"]
    world.centre.set("notify.give_up_after", "1s")
    job = cancelled(user, name="lost")
    failed = {each["to"].rpartition("/")[2]: each for each in given_up(user, 3)}
    world.centre.set("notify.give_up_after", "1d")
    assert {each["summary"] for each in failed.values()} == {f"Job {job} (lost) was cancelled"}
    assert "code 550" in failed["unlucky@example.org"]["failure"]
    assert "no redirect" in failed["moved?token=private"]["failure"]
    assert failed["down"]["failure"] == "the receiver answered with status 500"
    assert not world.hooks.calls["/elsewhere"]
    assert all(each["failure"] for each in user.get("/v1/destinations")["destinations"])
    notes = user.post("/v1/jobs", {"jobs": [{"command": ["true"], "hold": True, **END}]})["notes"]
    assert len(notes) == 3 and "did not arrive" in notes[0]
    seen = json.dumps(log(world.centre.admin, "user=unlucky"))
    assert "no redirect" in seen and "private" not in seen
    assert log(world.user("stranger")) == []
    assert user.request("GET", "/v1/notifications?user=olga").code == "forbidden"


def test_overdue_events_are_given_up_with_the_message_that_they_waited_behind(world):
    user = world.user("swamped", "/swamped")
    world.hooks.answers["/swamped"] = [500] * 20
    cancelled(user)
    world.hooks.wait("/swamped")
    cancelled(user, 250)
    with_user = "user_id = (SELECT id FROM members WHERE name = 'swamped')"
    world.centre.sql(f"UPDATE notices SET at = at - interval '2d' WHERE {with_user}")
    fresh = cancelled(user)
    world.centre.sql(f"UPDATE notifications SET since = since - interval '2d' WHERE {with_user}")
    until(lambda: len(log(user)) > 1)
    world.hooks.answers["/swamped"].clear()
    until(lambda: log(user, "state=sent"))
    sent, failed = log(user)
    assert (failed["state"], failed["summary"]) == ("failed", "Jobs: 251 cancelled")
    assert sent["summary"].startswith(f"Job {fresh} ")


def test_the_address_that_is_connected_to_is_judged_at_each_try(world):
    user = world.user("prober", world.hooks.url("/named", "localhost"))
    untrusted = Hooks(world.lab, make_certificate(world.lab))
    user.post("/v1/destinations", {"to": untrusted.url("/"), "name": "untrusted"})
    assert "certificate" in send_test(user, "untrusted")["failure"] and not untrusted.calls["/"]
    assert send_test(user, "webhook")["state"] == "sent"
    for key, narrow, cause in [("networks", "", "no address that is public"),
                               ("hosts", "127.0.0.1", "calls no webhooks")]:
        before = world.centre.admin.get(f"/v1/settings/notify.webhook_{key}")["value"]
        world.centre.set(f"notify.webhook_{key}", narrow)
        test = send_test(user, "webhook")
        world.centre.set(f"notify.webhook_{key}", before)
        assert test["state"] == "failed" and cause in test["failure"]
    assert len(world.hooks.calls["/named"]) == 1


def test_nothing_more_goes_to_a_removed_destination_or_for_a_revoked_user(world):
    user = world.user("leaver", "/removed", "/revoked")
    world.hooks.answers.update({"/removed": [500] * 9, "/revoked": [500] * 9})
    cancelled(user)
    until(lambda: sum(bool(each["failure"]) for each in log(user)) == 2)
    user.call("DELETE", "/v1/destinations/webhook")
    world.centre.admin.post("/v1/users/leaver/revoke")
    until(lambda: sorted(each["failure"] for each in log(world.centre.admin, "user=leaver")) == [
        "its destination was removed", "its user's access has been revoked"])


def test_mail_is_never_sent_less_safely_than_the_settings_say(world):
    user, lab = world.user("careful", "careful@example.org"), world.lab
    tls, clear = (MailServer(lab, world.certificate, security) for security in ("tls", None))

    def outcome(**mail):
        world.restart(**mail)
        return send_test(user, "mail")["failure"]

    try:
        assert outcome(server=f"smtps://127.0.0.1:{tls.port}") is None and tls.logins == [LOGIN]
        assert "STARTTLS" in outcome(server=f"smtp://127.0.0.1:{clear.port}") and not clear.logins
        assert outcome(server=f"smtp://127.0.0.1:{clear.port}", tls="no", user="",
                       password="") is None
        assert "certificate" in outcome(ca_file=make_certificate(lab)[0])
        assert "Login denied" in outcome(password="wrong")
        cancelled(user)
        until(lambda: log(user)[0]["state"] == "pending" and log(user)[0]["failure"])
        world.centre.sql("UPDATE gridspan.notifications SET tries = 3, next_at = now() + '1s'"
                         " WHERE state = 'pending' AND target = 'careful@example.org'")
        assert "mail" in [each["kind"] for each in world.centre.admin.get("/v1/status")["problems"]]
    finally:
        world.restart()
    assert world.smtp.wait("careful@example.org")[0]["Subject"].endswith("was cancelled")
    assert len(tls.envelopes) == len(clear.envelopes) == 1


@pytest.mark.parametrize("lines, said", [
    ("server = mail.example.org", "smtp://HOST:PORT"), ("server = smtp://m", "mail.from"),
    ("server = smtp://m\nfrom = a@b\nuser = u", "a user and a password"),
    ("server = smtp://m\nfrom = a@b\nuser = u\npassword = p\ntls = no", "without TLS"),
    ("server = smtp://m\nfrom = a@b\nca_file = absent.pem", "absent.pem")])
def test_faulty_mail_settings_stop_the_api_at_its_start(world, lines, said):
    config = world.lab.folder("faulty") / "centre.conf"
    config.write_text(f"{world.plain_config}[mail]\n{lines}\n")
    assert said in run(program("grid-metasched"), "api", "--config", config, status=1).stderr


def test_old_notifications_are_removed(world):
    user = world.user("old")
    world.centre.sql("""INSERT INTO gridspan.notifications (user_id, kind, target, events, counts,
        since, state, finished_at) SELECT id, 'mail', days || '@example.org', '[{"type": "test"}]',
        '{"test": 1}', now(), state, now() - days * interval '1d' FROM gridspan.members,
        (VALUES ('sent', 6), ('sent', 8), ('failed', 29), ('failed', 31)) aged(state, days)
        WHERE name = 'old'""")
    world.restart()
    until(lambda: sorted(each["to"] for each in log(user)) == ["29@example.org", "6@example.org"])


def test_a_restored_centre_sends_what_was_pending_with_the_same_id_and_secret(lab):
    world = World(lab)
    user, centre = world.user("phoenix", "/phoenix"), world.centre
    world.hooks.answers["/phoenix"] = [503] * 60
    cancelled(user)
    until(lambda: log(user) and log(user)[0]["failure"])
    centre.stop()
    backup, config = centre.config.with_name("backup"), centre.config.read_text()
    centre.metasched("backup", backup)
    centre.postgres.sql("CREATE DATABASE restored")
    database = f"postgresql:///restored?{centre.database.partition('?')[2]}"
    centre.config.write_text(config.replace(centre.database, database))
    centre.metasched("restore", backup, "--database", database)
    world.hooks.answers["/phoenix"] = []
    centre.start()
    until(lambda: log(user, "state=sent"))
    first, *_, last = world.hooks.calls["/phoenix"]
    assert first.body == last.body and documented_verify()(user.secrets[0], last.headers, last.body)


def test_the_commands_and_a_scripts_own_directives(world):
    user = world.centre.add_user("cora")
    assert "grid notify add" in user.grid("submit", "--hold", "--notify", "END", "--", "x").stderr
    assert user.grid("notify", "add", world.hooks.url("/cora")).stdout.startswith("whsec_")
    user.grid("notify", "add", "cora@example.org", "--name", "desk")
    user.grid("notify", "test", "desk")
    world.hooks.answers["/cora"] = [500]
    assert "status 500" in user.grid("notify", "test", "webhook", status=1).stderr
    assert "status 500" in user.grid("notify", "list").stdout
    assert "This is a test" in user.grid("notify", "log", "--state", "failed").stdout
    assert user.json("notify", "remove", "webhook") == {"name": "webhook"}
    assert [each["name"] for each in user.json("notify", "list")] == ["desk"]

    def asked(*options):
        done = user.grid("submit", "--hold", *options, "job.sh")
        return user.job(done.stdout.strip())["spec"].get("notify"), done

    (user.folder / "job.sh").write_text(
        "#SBATCH -J =?UTF-8?B?eA==?= --mail-type=FAIL --mail-user=cora@home.test\ntrue\n")
    assert asked("--notify", "none")[0] is None
    assert asked("--notify-to", "b@example.org")[0] == {"on": ["fail"], "to": ["b@example.org"]}
    assert "soon" in user.grid("submit", "--notify", "soon", "job.sh", status=1).stderr
    notify, done = asked()
    assert notify == {"on": ["fail"]} and "cora@home.test is passed over" in done.stderr
    user.grid("cancel", done.stdout.strip())
    mail = world.smtp.wait("cora@example.org", 2)[1]
    assert mail["Subject"].endswith("(=?UTF-8?B?eA==?=) was cancelled")


@pytest.mark.parametrize("directives, on, to, note", [
    ("#SBATCH --mail-type=end,FAIL --mail-user=a@B.org", "end fail", "a@b.org", None),
    ("#SBATCH --mail-type=BEGIN\n#SBATCH --mail-type=TIME_LIMIT", "begin timeout", "", None),
    ("#SBATCH --mail-type=ALL --mail-user=ada", "begin end fail requeue", "", "no full mail"),
    ("#SBATCH --mail-type=END,TIME_LIMIT_80", "end", "", "part of the time limit"),
    ("#SBATCH --mail-type=END,ARRAY_TASKS", "end", "", "as a whole"),
    ("#SBATCH --mail-type=NONE --mail-user=a@b.org", "", "", None),
    ("#SBATCH --mail-user=a@b.org", "", "", None),
    ("#PBS -m abe -M a@b.org,c@b.org", "begin end fail", "a@b.org c@b.org", None),
    ("#PBS -M a@b.org", "fail", "a@b.org", None), ("#PBS -m n -M a@b.org", "", "", None),
    ("#BSUB -B -N -u a@b.org -o out", "begin end", "a@b.org", None),
    ("#BSUB -Ne", "fail", "", None), ("#BSUB -u a@b.org", "end", "a@b.org", None),
    ("#BSUB -u a@b.org -o out", "", "", None),
    ('#BSUB -notify "start exit"', "begin fail", "", None),
    ("#$ -m b,a -M a@b.org", "begin fail requeue", "a@b.org", None),
    ("#$ -M a@b.org", "", "", None)])
def test_each_dialects_directives_for_mail(world, directives, on, to, note):
    read = world.centre.admin.post("/v1/scripts/inspect", {"script": f"{directives}\ntrue\n"})
    notify = read["spec"].get("notify", {})
    assert (notify.get("on", []), notify.get("to", [])) == (on.split(), to.split())
    assert note in read["notes"][0] if note else not read["notes"]

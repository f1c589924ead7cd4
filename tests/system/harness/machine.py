"""A machine of one ordinary user's: its own name, home folder, list of hosts and crontab."""
import os
import pwd
import shlex

from .processes import UNPRIVILEGED, give, run

HOSTS = "127.0.0.1 localhost proxy.example.org\n127.0.0.2 desk.example.org\n"

CRONTAB = """#!/bin/sh
table=$HOME/crontab-$(hostname)
if [ "$1" = -l ]; then cat "$table"; else cat >"$table.new" && mv "$table.new" "$table"; fi
"""

# What the sanitizers need, in every environment however empty.
PASSED = ("ASAN_OPTIONS", "UBSAN_OPTIONS", "G_SLICE", "G_DEBUG")


class Machine:
    """Needs root. Machines may share a `home`. All share the test's network and other files."""

    def __init__(self, lab, name, home=None):
        self.lab, self.name = lab, name
        self.home = home or give(lab.folder(name, 0o755), UNPRIVILEGED)
        self.etc = lab.folder("etc", 0o755)
        self.user = pwd.getpwnam(UNPRIVILEGED)
        (self.etc / "hosts").write_text(HOSTS)
        (self.etc / "passwd").write_text(
            "root:x:0:0::/root:/bin/sh\n"
            f"{UNPRIVILEGED}:x:{self.user.pw_uid}:{self.user.pw_gid}::{self.home}:/bin/bash\n")
        (self.etc / "shadow").write_text(f"{UNPRIVILEGED}:*:::::::\n")
        (self.etc / "crontab").write_text(CRONTAB)
        (self.etc / "crontab").chmod(0o755)
        self.passed = [f"{key}={os.environ[key]}" for key in PASSED]

    def argv(self, *command):
        """A command line that runs `command` here, with the environment that cron gives."""
        setup = (f"set -e; hostname {self.name}; cd {self.home}; for f in hosts passwd shadow; "
                 f'do mount --bind {self.etc}/$f /etc/$f; done; exec "$@"')
        return ["unshare", "--uts", "--mount", "sh", "-c", setup, "sh",
                "setpriv", f"--reuid={self.user.pw_uid}", f"--regid={self.user.pw_gid}",
                "--clear-groups", "env", "-i", f"HOME={self.home}", f"LOGNAME={UNPRIVILEGED}",
                "PATH=/usr/bin:/bin", *self.passed, *command]

    def run(self, *command, **options):
        return run(*self.argv(*command), **options)

    def cron(self):
        """Runs the one line of this machine's crontab, as cron would."""
        line, = (self.home / f"crontab-{self.name}").read_text().splitlines()
        return self.run("/bin/sh", "-c", line.split(maxsplit=5)[5])

    def serve_ssh(self, client, alias, variables):
        """Lets `client` in as `ssh ALIAS`, to a shell with `variables`. Returns the port."""
        port, keys = self.lab.port(), client.home / ".ssh"
        if not keys.exists():
            client.run("sh", "-c", "mkdir .ssh && ssh-keygen -qt ed25519 -N '' -f .ssh/id_ed25519")
        host_key = self.home / f"host-key-{self.name}"
        self.run("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", host_key)
        environment = shlex.join([*self.passed, *variables, f"PATH=/usr/bin:/bin:{self.etc}"])
        (self.etc / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {host_key}\nPidFile none\nStrictModes no\n"
            f"AuthorizedKeysFile {keys}/id_ed25519.pub\nSubsystem sftp internal-sftp\n"
            f"SetEnv {environment}\n")
        with (keys / "config").open("a") as config:
            config.write(f"Host {alias}\n HostName 127.0.0.1\n Port {port}\n BatchMode yes\n")
        with (keys / "known_hosts").open("a") as known:
            known.write(f"[127.0.0.1]:{port} {host_key.with_suffix('.pub').read_text()}")
        server = self.lab.daemon("sshd", *self.argv("/usr/sbin/sshd", "-Def",
                                                    self.etc / "sshd_config"))
        server.await_ready(lambda: "Server listening" in server.output())
        return port

"""Fair share, live: what accounts receive is measured from their jobs' own start and end."""
import itertools
import time
from datetime import datetime

import pytest

from cli_support import lines_of
from harness import size, until

SHARES = {"one": 1, "four": 4, "five": 5}
# Sharing out jobs, not time, would give the accounts 9%, 18% and 73% of the time.
LENGTHS_S = {"one": (0.5, 1.5), "four": (0.25, 0.75), "five": (1, 2.2)}
SITES = {"a": 6, "b": 4}
CPUS = sum(SITES.values())
WINDOW_S = size(20, 60)


def backlog(account):
    """Enough to keep every CPU busy for the whole window, alone."""
    lengths = LENGTHS_S[account]
    rounds = int(CPUS * WINDOW_S / sum(lengths)) + CPUS
    return lines_of(*({"command": ["sleep", str(length)]} for length in lengths)) * rounds


def moment(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def cpu_seconds(jobs, begin, end):
    return sum(max(min(moment(job["finished_at"]), end) - max(moment(job["started_at"]), begin), 0)
               * job["request"]["cpus"] for job in jobs if job["started_at"])


@pytest.mark.parametrize("order", size([tuple(SHARES)], list(itertools.permutations(SHARES))[::2]),
                         ids="-".join)
def test_accounts_receive_their_shares_whoever_submitted_first(lab, order):
    federation = lab.federation(*(f"{name}:local:{cpus}" for name, cpus in SITES.items()))
    users = {}
    for account, shares in SHARES.items():
        federation.grid("admin", "account", "add", account, "--shares", shares)
        added = federation.json("admin", "user", "add", f"user-{account}", "--account", account)
        users[account] = federation.login(added["invitation"])

    for account in order:
        users[account].submit("--time", "1m", "--batch", "-", input=backlog(account))
    begin = time.time()
    time.sleep(WINDOW_S)  # the measurement itself
    end = time.time()
    for user in users.values():
        user.grid("hold", "--state", "pending", status=None)  # one may start meanwhile
    until(lambda: not federation.client.get("/v1/jobs?state=dispatched,running")["jobs"])

    jobs = {account: user.json("jobs", "--all") for account, user in users.items()}
    used = {account: cpu_seconds(jobs[account], begin, end) for account in SHARES}
    received = {account: 100 * used[account] / sum(used.values()) for account in SHARES}
    print(f"received {received}; busy {sum(used.values()) / CPUS / (end - begin):.0%}")
    for account in SHARES:
        assert {job["state"] for job in jobs[account]} == {"completed", "held"}
        assert {job["site"] for job in jobs[account] if job["started_at"]} == set(SITES)
    assert received == pytest.approx(
        {account: 100 * shares / sum(SHARES.values()) for account, shares in SHARES.items()}, abs=3)

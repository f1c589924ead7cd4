"""Fair share, live: what accounts receive is measured from their jobs' own start and end."""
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
WINDOW_S = size(16, 40)
# Who submits in which order, and whether jobs start before the last has. Fair share takes such a
# head start back afterwards, so the measurement always begins with the first job.
CASES = size([("one four five", False)],
             [("one four five", False), ("five four one", False), ("one four five", True)])


def backlog(account):
    """Enough to keep every CPU busy for the whole window, alone."""
    lengths = LENGTHS_S[account]
    rounds = int(CPUS * WINDOW_S / sum(lengths)) + CPUS
    return lines_of(*({"command": ["sleep", str(length)]} for length in lengths)) * rounds


def moment(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def cpu_seconds(jobs, end):
    return sum(max(min(moment(job["finished_at"]), end) - moment(job["started_at"]), 0)
               * job["request"]["cpus"] for job in jobs if job["started_at"])


def tell_sites(federation, action):
    for site in SITES:
        federation.admin.post(f"/v1/sites/{site}/{action}")


@pytest.mark.parametrize("order, head_start", CASES)
def test_accounts_receive_their_shares_whoever_submitted_first(lab, order, head_start):
    federation = lab.federation(*(f"{name}:local:{cpus}" for name, cpus in SITES.items()))
    users = {}
    for account, shares in SHARES.items():
        federation.grid("admin", "account", "add", account, "--shares", shares)
        added = federation.json("admin", "user", "add", f"user-{account}", "--account", account)
        users[account] = federation.login(added["invitation"])

    if not head_start:
        tell_sites(federation, "drain")
    for account in order.split():
        users[account].submit("--time", "1m", "--batch", "-", input=backlog(account))
    tell_sites(federation, "resume")
    time.sleep(WINDOW_S)  # the measurement itself
    end = time.time()
    tell_sites(federation, "drain")
    until(lambda: not federation.admin.get("/v1/jobs?state=dispatched,running")["jobs"])

    used = {}
    for account in SHARES:
        jobs = federation.admin.get(f"/v1/jobs?all=true&account={account}")["jobs"]
        assert {job["state"] for job in jobs} == {"completed", "pending"}
        used[account] = cpu_seconds(jobs, end)
    received = {account: 100 * used[account] / sum(used.values()) for account in SHARES}
    print(f"of {sum(used.values()):.0f} CPU-seconds:",
          *(f"{account} {percent:.1f}%" for account, percent in received.items()))
    assert received == pytest.approx(
        {account: 100 * shares / sum(SHARES.values()) for account, shares in SHARES.items()}, abs=3)

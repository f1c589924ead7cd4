"""Reports of usage over a long history, of the programs in GRIDSPAN_BIN.

One day's attempts are made in SQL and posted by the API itself. The other days of the year get
copies of that day's sums, which are all that a report reads of a whole day.
"""
import datetime
import statistics
import sys
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "system"))
from harness import until  # type: ignore[import]  # noqa: E402
from harness.lab import Lab  # type: ignore[import]  # noqa: E402

A_DAY, RUNNING, DAYS, REPEATS = 100000, 100000, 365, 5
START = datetime.date.today() - datetime.timedelta(DAYS)

# 1,000 users in 100 accounts. Each uses five of 100 sites on every day.
MEMBERS = """
    INSERT INTO accounts (name) SELECT 'a' || n FROM generate_series(1, 100) n;
    INSERT INTO members (id, kind, name, account_id) OVERRIDING SYSTEM VALUE
        SELECT 1000 + n, 'user', 'u' || n, 1 + mod(n, 100) FROM generate_series(0, 999) n
        UNION ALL SELECT 5000 + n, 'site', 's' || n, NULL FROM generate_series(0, 99) n;
    INSERT INTO sites (id) SELECT id FROM members WHERE kind = 'site';
    UPDATE accounts SET home_site_id = 4999 + id;
    INSERT INTO prices VALUES (0, 0, '2000-01-01', 0.021, 0.8)"""
ATTEMPTS = """
    INSERT INTO jobs (id, user_id, name, queue_id, account_id, priority, request, may_requeue, spec)
        SELECT n, 1000 + mod(n, 1000), 'j', 2, 1 + mod(n, 100), 0, '{{"time_s": 3600}}', true,
               '{{}}' FROM generate_series({first}, {last}) n;
    INSERT INTO elements (job_id, element, state)
        SELECT n, -1, 'running' FROM generate_series({first}, {last}) n;
    INSERT INTO attempts (token, job_id, element, number, site_id, cpus, waiting_since, started_at,
                          finished_at, outcome)
        SELECT md5(n::text), n, -1, 1, 5000 + mod(n + mod(n / 1000, 5), 100), 4, began, began,
               began + {length}, {outcome}
        FROM generate_series({first}, {last}) n,
            LATERAL (SELECT {day} + mod(n, 80000) * interval '1s' AS began) b;
    ANALYZE"""
COPIES = f"""
    INSERT INTO usage_days (start, stop) SELECT start + n * 86400000, stop + n * 86400000
        FROM usage_days, generate_series(1, {DAYS - 1}::bigint) n;
    INSERT INTO usage_totals SELECT d.id, user_id, account_id, site_id, home_id, cpu_ms, gpu_ms,
        lost_cpu_ms, lost_gpu_ms, attempts, wait_ms, max_wait_ms, preemptions, judged, reliability,
        charge FROM usage_totals, usage_days d WHERE d.id > 1 ORDER BY 1, 2;
    ANALYZE"""
MONTH = f"{START + datetime.timedelta(200):%Y-%m}"
REPORTS = {"One user's year, by day": f"usage?user=u7&by=day&from={START}",
           "A month, by user": f"usage?from={MONTH}&to={MONTH}",
           "A month, by site and home": f"usage?by=site,home&from={MONTH}&to={MONTH}",
           "A year, by account and month": f"usage?by=account,month&from={START}",
           "A day that another zone splits": f"usage?zone=Asia/Tokyo&from={START}&to={START}",
           "All users' values": "value"}


def time_reports(centre: Any, heading: str) -> None:
    print(heading)
    for title, path in REPORTS.items():
        samples = []
        for _ in range(REPEATS):
            began = time.monotonic()
            centre.admin.get(f"/v1/{path}")
            samples.append(time.monotonic() - began)
        print(f"  {title:32}{statistics.median(samples):7.2f} s", flush=True)


def main() -> None:
    with Lab() as lab:
        centre = lab.centre(scheduler=False)
        centre.sql(MEMBERS)
        centre.sql(ATTEMPTS.format(first=1, last=A_DAY, day=f"timestamptz '{START} 00:00Z'",
                                   length="interval '10m'", outcome="'completed'"))
        began = time.monotonic()
        centre.sql("INSERT INTO unposted SELECT token, '2000-01-01' FROM attempts")
        until(lambda: not centre.sql("SELECT 1 FROM unposted LIMIT 1"), 600)
        print(f"Posted: {A_DAY / (time.monotonic() - began):.0f} attempts a second")
        centre.sql(COPIES)
        total = centre.admin.get(f"/v1/usage?from={START}")["total"]["attempts"]
        time_reports(centre, f"With {total} attempts in history")
        centre.sql(ATTEMPTS.format(first=A_DAY + 1, last=A_DAY + RUNNING, outcome="NULL",
                                   day="now() - interval '1d'", length="NULL::interval"))
        time_reports(centre, f"With {RUNNING} running too")


if __name__ == "__main__":
    main()

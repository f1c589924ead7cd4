"""One Slurm script, as it runs at home, on every site of a federation."""
from collections import Counter

from harness import until

# Each job waits until all twenty run, so the test does not depend on how fast any site is.
SCRIPT = """#!/bin/bash
#SBATCH --job-name=spread
#SBATCH --partition=home
#SBATCH --cpus-per-task=1
#SBATCH --mem=50M
#SBATCH --time=10
#SBATCH --mail-type=END

touch "$2/$1"
until [ -e "$2/go" ]; do sleep 0.5; done
mkdir results
echo $(($1 * $(cat data/factor))) >results/product-$1
echo "$SLURM_JOB_NAME $1 at $GRID_SITE"
echo "warning $1" >&2
exit $(($1 % 4))
"""


def test_twenty_jobs_spread_over_two_slurm_clusters_and_a_local_site(lab, slurm, other_slurm):
    federation = lab.federation(slurm, other_slurm, "desk:local:4")
    user = federation.add_user("ada")
    meeting = lab.folder()
    (user.folder / "job.sh").write_text(SCRIPT)
    (user.folder / "data").mkdir()
    (user.folder / "data/factor").write_text("37\n")

    ids = [user.submit("job.sh", number, meeting) for number in range(20)]
    until(lambda: len(list(meeting.iterdir())) == 20, timeout=120)
    (meeting / "go").touch()
    jobs = [user.finish(job) for job in ids]

    assert Counter(job["site"] for job in jobs) == {"north": 8, "south": 8, "desk": 4}
    for number, job in enumerate(jobs):
        state = "failed" if number % 4 else "completed"
        assert (job["state"], job["exit_code"], len(job["attempts"])) == (state, number % 4, 1)
        logs = user.grid("logs", job["id"])
        assert logs.stdout == f"spread {number} at {job['site']}\n"
        assert logs.stderr == f"warning {number}\n"
        user.grid("fetch", job["id"])
    assert ({file.name: file.read_text() for file in (user.folder / "results").iterdir()}
            == {f"product-{number}": f"{number * 37}\n" for number in range(20)})

    for cluster in (slurm, other_slurm):
        known = cluster.run("squeue", "-h", "-t", "all", "-o", "%i").stdout.split()
        assert {job["attempts"][0]["local_id"] for job in jobs
                if job["site"] == cluster.name} <= set(known)

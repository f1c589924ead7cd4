#!/bin/bash
#SBATCH --job-name=pi
#SBATCH --cpus-per-task=1
#SBATCH --mem=100M
#SBATCH --time=00:05:00
#
# An ordinary Slurm script: estimates pi from the number of random points in points.txt.
#   sbatch estimate-pi.sh SEED      on one cluster
#   grid submit estimate-pi.sh SEED on whichever has room
set -eu

seed=${1:-1}
points=$(cat points.txt)
echo "Job $SLURM_JOB_ID throws $points points with seed $seed"
awk -v seed="$seed" -v points="$points" 'BEGIN {
    srand(seed)
    for (i = 0; i < points; i++)
        hits += rand() ^ 2 + rand() ^ 2 < 1
    printf "%.5f\n", 4 * hits / points
}' >"pi-$seed.txt"
sleep 2 # stands for a longer computation

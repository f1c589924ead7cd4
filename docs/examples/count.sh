#!/bin/bash
# Counts to its argument, and can be moved at any point. See checkpoints.md.
count=0
if [ "$GRID_RESUMED" = 1 ]; then count=$(<count); fi
trap 'asked=yes' USR1
echo "from $count at $GRID_SITE"

while ((count < $1)); do
    sleep 0.1
    count=$((count + 1))
    if [ -n "$asked" ] || ((count % 600 == 0)); then
        echo "$count" >count
        grid-checkpoint
        asked=
    fi
done
echo "reached $count"

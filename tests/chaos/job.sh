#!/bin/bash
# job.sh LEDGER NAME SECONDS STATUS: tells the ledger, which Gridspan knows nothing of, what it does.
# The random value tells each run's output from every other's.
ledger=$1 name=$2${GRID_ARRAY_INDEX:+.$GRID_ARRAY_INDEX} seconds=$3 status=$4
nonce=$SRANDOM$SRANDOM
echo "start $nonce $EPOCHREALTIME $name $GRID_JOB_ID $GRID_ATTEMPT $GRID_SITE $$" >>"$ledger"
[[ $seconds == 0 ]] || sleep "$seconds" || exit
{
    echo "$name $nonce" && echo "$nonce" >result && { [[ ! -e input ]] || cat input >>result; }
} || status=74
echo "end $nonce $EPOCHREALTIME $status" >>"$ledger"
exit "$status"

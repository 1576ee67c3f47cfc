#!/usr/bin/env bash
# usage: sbatch --array 1-SHARDS shard.sbatch PROGRAM FOLDER SHARDS [RUN_ARGUMENT]...
#SBATCH --job-name opdiff-shard
#SBATCH --requeue
#SBATCH --open-mode append
set -euo pipefail

# The job's number is in the path, so no report of an earlier job can stand in for a shard that never started.
# A requeued task keeps that number, and goes on from its journal.
exec "$1" run "${@:4}" --shard "$SLURM_ARRAY_TASK_ID/$3" --resume \
  --report "$2/$SLURM_ARRAY_JOB_ID/shard-$SLURM_ARRAY_TASK_ID"

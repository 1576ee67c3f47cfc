#!/usr/bin/env bash
# usage: sbatch --dependency afterany:JOB merge.sbatch PROGRAM FOLDER/JOB SHARDS [MERGE_OPTION]...
#SBATCH --job-name opdiff-merge
set -euo pipefail

shards=()
for ((index = 1; index <= $3; ++index)); do shards+=("$2/shard-$index"); done
exec "$1" merge "${shards[@]}" --report "$2/report" "${@:4}"

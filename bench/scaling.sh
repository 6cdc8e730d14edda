#!/usr/bin/env bash
# How the CPU tracer's time follows threads and samples, and what its PNG costs, on the paper's
# scenes. Needs two idle cores. Exits with 1 if a target is missed.
set -euo pipefail
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"
need pngtopnm pnmtopng "$quatfarm"

for name in paper-1 paper-2; do
  one=$(scene "$name" 2560 2560 1)
  four=$(scene "$name" 2560 2560 4)
  # Over half a second on two threads, so that starting the process does not count.
  long=$(scene "$name" 5120 5120 16)
  # In turns, so that a change in the machine's speed touches all alike.
  for _ in $(seq "$RUNS"); do
    render "$long" 1 >>"$work/$name-long"
    render "$long" 2 >>"$work/$name-long-two-threads"
    render "$four" 1 >>"$work/$name-four-samples"
    render "$one" 1 >>"$work/$name-plain"
  done
  judge "$name: seconds on one thread / on two" "$(median 2 "$work/$name-long")" "$(median 2 "$work/$name-long-two-threads")" '>=' 1.9
  judge "$name: CPU seconds of four samples / of one" "$(median 1 "$work/$name-four-samples")" "$(median 1 "$work/$name-plain")" '<=' 3

  # libpng chooses each row's filter unless it is told otherwise.
  pngtopnm "$work/out.png" | pnmtopng -force -compression 6 >"$work/zlib.png"
  judge "$name: our PNG's bytes / zlib level 6's" "$(wc -c <"$work/out.png")" "$(wc -c <"$work/zlib.png")" '<=' 1.5
done
finish

#!/usr/bin/env bash
# Quatfarm against POV-Ray on the paper's scenes at 2560 x 2560, one sample and one thread each,
# in CPU seconds of the whole process. Exits with 1 if a target is missed.
set -euo pipefail
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"
need povray "$quatfarm"

declare -A target=([avx512]=40 [avx2]=22 [sse2]=15 [neon]=15)

for name in paper-1 paper-2; do
  cp "$root/tests/reference/$name.pov" "$work"
  theirs=$(cd "$work" && timed povray "+I$name.pov" +Opovray.png +W2560 +H2560 +WT1 -A -D -V)
  file=$(scene "$name" 2560 2560 1)
  for level in $(simd_levels); do
    for _ in $(seq "$RUNS"); do QUATFARM_SIMD=$level render "$file" 1; done >"$work/times"
    judge "$name, $level: POV-Ray's CPU seconds / ours" "${theirs% *}" "$(median 1 "$work/times")" '>=' "${target[$level]}"
  done
done
finish

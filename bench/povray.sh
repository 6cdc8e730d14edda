#!/usr/bin/env bash
# Quatfarm against POV-Ray on the paper's scenes at 2560 x 2560, one sample and one thread each,
# in CPU seconds of the whole process. Exits with 1 if a target is missed.
set -euo pipefail
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"
need povray "$quatfarm"

declare -A target=([avx512]=40 [avx2]=22 [sse2]=15 [neon]=15)
# The widest instruction set, and AVX2 too where that is not it.
widest=$("$quatfarm" render "$(scene paper-1 1 1 1)" -o "$work/out.png" --backend cpu 2>&1 |
  grep -oE 'avx512|avx2|sse2|neon')
levels=("$widest")
[[ $widest != avx512 ]] || levels+=(avx2)

for name in paper-1 paper-2; do
  cp "$root/tests/reference/$name.pov" "$work"
  theirs=$(cd "$work" && timed povray "+I$name.pov" +Opovray.png +W2560 +H2560 +WT1 -A -D -V)
  file=$(scene "$name" 2560 2560 1)
  for level in "${levels[@]}"; do
    for _ in $(seq "$RUNS"); do QUATFARM_SIMD=$level render "$file" 1; done >"$work/times"
    judge "$name, $level: POV-Ray's CPU seconds / ours" "${theirs% *}" "$(median 1 "$work/times")" '>=' "${target[$level]}"
  done
done
finish

#!/usr/bin/env bash
# This build against another, on one thread and in CPU seconds of the whole process: pictures with
# looks at the same noise, and the paper's scenes. Exits with 1 if a target is missed.
#
#   bench/gallery.sh QUATFARM_0.1.0
#
# A build's noise is the root mean square difference from its own picture with 1024 samples. The other
# build's take some minutes; CONVERGED names a folder that keeps them for the next run.
set -euo pipefail
export RUNS=${RUNS:-5}
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"
other=${1:?usage: $0 OTHER_QUATFARM}
converged=${CONVERGED:-$work}
need oiiotool "$quatfarm" "$other"

# Each crop runs from the background across the outline and into the solid.
declare -A crops=(
  [turntable]='{left: 100, top: 380, width: 480, height: 280}'
  [morph]='{left: 100, top: 380, width: 480, height: 280}'
  [poster]='{left: 900, top: 5000, width: 2400, height: 64}'
  [tide]='{left: 700, top: 1000, width: 1200, height: 64}'
  [cut-away]='{left: 300, top: 860, width: 1000, height: 96}'
  [deep-zoom]='{left: 1000, top: 800, width: 240, height: 120}'
)

# difference FILE: of the last picture from this one, in 8-bit levels.
difference() {
  { oiiotool "$work/out.png" "$1" --diff || true; } | awk '/RMS error/ { printf "%.3f", 255 * $4 }'
}

# seconds NAME FILE FLAG...: renders with both builds in turns. The flags are for this build alone.
seconds() {
  local name=$1 file=$2
  shift 2
  rm -f "$work/$name-theirs" "$work/$name-ours"
  for _ in $(seq "$RUNS"); do
    quatfarm=$other render "$file" 1 "${crop[@]}" >>"$work/$name-theirs"
    render "$file" 1 "${crop[@]}" "$@" >>"$work/$name-ours"
  done
  theirs=$(median 1 "$work/$name-theirs") ours=$(median 1 "$work/$name-ours")
}

below() {
  awk -v a="$1" -v b="$2" 'BEGIN { exit a > b }'
}

# at_the_same_noise FILE: for each of a few values of image.noise, finds the fewest samples that are
# as clean as the other build's picture. The quickest of those counts.
at_the_same_noise() {
  local file=$1 name limit best=(1e9)
  name=$(basename "$file" .yaml)
  crop=(--set animation=null)
  [[ ! -v crops[$name] ]] || crop+=(--set "image.region=${crops[$name]}")
  [[ -f $converged/$name.png ]] ||
    "$other" render "$file" "${crop[@]}" --set image.samples=1024 --backend cpu -o "$converged/$name.png" >/dev/null 2>&1
  quatfarm=$other render "$file" 2 "${crop[@]}" >/dev/null
  limit=$(difference "$converged/$name.png")
  render "$file" 2 "${crop[@]}" --set image.samples=1024 --set image.noise=0 >/dev/null
  cp "$work/out.png" "$work/ours.png"
  echo "$name: the two converged pictures differ by $(difference "$converged/$name.png") levels"
  seconds "$name" "$file"
  echo "$name: as written, $theirs s and $ours s, with a noise of $limit and $(difference "$work/ours.png")"
  for noise in 0.5 1 1.5 2 3; do
    for samples in 4 6 8 10 12 14 16 20 24 28 32 40 48 64 80 96 128 160 192 256; do
      local flags=(--set "image.samples=$samples" --set "image.noise=$noise") took
      took=$(render "$file" 1 "${crop[@]}" "${flags[@]}")
      below "${took% *}" "${best[0]}" || break
      ! below "$(difference "$work/ours.png")" "$limit" || { best=("${took% *}" "${flags[@]}") && break; }
    done
  done
  ((${#best[@]} > 1)) || { echo "$name: nothing reaches a noise of $limit" && exit 1; }
  seconds "$name" "$file" "${best[@]:1}"
  judge "$name: with ${best[2]#image.} ${best[4]#image.}" "$theirs" "$ours" '>=' 2
  echo "$theirs $ours" >>"$work/ratios"
}

geometric_mean() {
  judge "$1: the geometric mean" "$(awk '{ sum += log($1 / $2) } END { printf "%.3f", exp(sum / NR) }' "$work/ratios")" 1 '>=' 3
  rm "$work/ratios"
}

for name in turntable morph poster tide cut-away deep-zoom; do at_the_same_noise "$root/examples/$name.yaml"; done
geometric_mean "The gallery"
for file in "$root"/bench/scenes/*.yaml; do at_the_same_noise "$file"; done
geometric_mean "Other scenes"

crop=()
for level in $(simd_levels); do
  for name in paper-1 paper-2; do
    QUATFARM_SIMD=$level RUNS=$((5 * RUNS)) seconds "$name-$level" "$(scene "$name" 2560 2560 1)"
    judge "$name, $level: our CPU seconds / theirs" "$ours" "$theirs" '<=' 1.1
  done
done
finish

#!/usr/bin/env bash
# Memory and time of a 32768 x 32768 render against one a tenth as tall. With --huge, also renders
# 66000 x 66000, which is over 2^32 pixels, and checks it row by row. Exits with 1 on a miss.
set -euo pipefail
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"
need /usr/bin/time "$quatfarm"

# Prints the peak memory in MiB and the CPU seconds.
measure() {
  /usr/bin/time -o "$work/usage" -f '%M %U %S' "$quatfarm" render "$1" -o "$work/out.png" --backend cpu >"$work/log" 2>&1 ||
    { cat "$work/log" >&2; exit 1; }
  awk '{ printf "%.1f %.2f\n", $1 / 1024, $2 + $3 }' "$work/usage"
}

# The view is filled with the solid, and the short image is the tall one's middle rows. So the
# pixels of both cost about the same.
view() {
  local file
  file=$(scene paper-1 32768 "$1" 1)
  echo "  camera: {fov: $2}" >>"$file"
  echo "$file"
}
short=$(measure "$(view 3277 1.2044)")
tall=$(measure "$(view 32768 12)")
judge "32768 x 32768: peak MiB / 200" "${tall% *}" 200 '<=' 1
judge "peak MiB, 32768 rows / 3277 rows" "${tall% *}" "${short% *}" '<=' 1.25
judge "CPU seconds, 32768 rows / 3277 rows" "${tall#* }" "${short#* }" '<=' 12

if [[ ${1:-} == --huge ]]; then
  need pngcheck cargo
  huge=$(measure "$(scene paper-1 66000 66000 1)")
  echo "66000 x 66000: ${huge% *} MiB at the peak, ${huge#* } CPU seconds, $(wc -c <"$work/out.png") bytes"
  # pngcheck verifies the checksums with zlib, and the example the pixels.
  pngcheck "$work/out.png"
  cargo run --quiet --release --manifest-path "$root/engine/Cargo.toml" --example check_rows -- "$work/out.png"
fi
finish

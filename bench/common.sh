# shellcheck shell=bash
# What the benchmark scripts share. QUATFARM names another binary, RUNS another number of runs.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
quatfarm=${QUATFARM:-$root/target/release/quatfarm}
export RUNS=${RUNS:-15}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export LC_ALL=C
missed=0

need() {
  for tool in "$@"; do
    command -v "$tool" >/dev/null || { echo "$0 needs $tool" >&2; exit 2; }
  done
}

# scene NAME WIDTH HEIGHT SAMPLES: writes a reference scene at another size, and prints its path.
scene() {
  local file=$work/$1-$2x$3-$4.yaml
  sed "s/image: .*/image: {width: $2, height: $3, samples: $4}/" "$root/tests/reference/$1.yaml" >"$file"
  echo "$file"
}

# timed COMMAND...: prints the whole process's CPU seconds, then its seconds on the clock.
timed() {
  local TIMEFORMAT='%3U %3S %3R'
  { time "$@" >"$work/log" 2>&1; } 2>"$work/time" || { cat "$work/log" >&2; exit 1; }
  awk '{ print $1 + $2, $3 }' "$work/time"
}

# render FILE THREADS [FLAG...]: one timed render on the CPU, into $work/out.png.
render() {
  timed "$quatfarm" render "$1" -o "$work/out.png" --backend cpu --threads "$2" "${@:3}"
}

# The widest instruction set, and AVX2 too where that is not it.
simd_levels() {
  "$quatfarm" render "$(scene paper-1 1 1 1)" -o "$work/out.png" --backend cpu 2>&1 |
    grep -oE 'avx512|avx2|sse2|neon' | sed 's/avx512/& avx2/'
}

# median COLUMN FILE
median() {
  awk -v column="$1" '{ print $column }' "$2" | sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

# judge LABEL A B OPERATOR TARGET: prints A / B, and notes when it misses its target.
judge() {
  awk -v label="$1" -v a="$2" -v b="$3" -v operator="$4" -v target="$5" 'BEGIN {
    ratio = a / b
    met = operator == ">=" ? ratio >= target : ratio <= target
    printf "%-52s %9s / %-9s = %7.2f   target %s %s%s\n", label, a, b, ratio, operator, target, met ? "" : "   MISSED"
    exit !met
  }' || missed=1
}

finish() {
  exit "$missed"
}

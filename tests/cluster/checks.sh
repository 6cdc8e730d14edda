# shellcheck shell=bash
# The checks that all cluster tests are written in. The first that fails ends the run.

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

pass() { printf '%4d s  ok: %s\n' $SECONDS "$*"; }

millis() { date +%s%3N; }

# is EXPECTED COMMAND...
is() { [ "$("${@:2}")" = "$1" ]; }

# says PATTERN COMMAND...
says() { grep -Eq -- "$1" <<< "$("${@:2}" 2>&1)"; }

# expect WHAT COMMAND...
expect() {
  "${@:2}" || fail "$1"
  pass "$1"
}

# within SECONDS WHAT COMMAND...
within() {
  local deadline=$((SECONDS + $1))
  until "${@:3}" > /dev/null 2>&1; do
    [ $SECONDS -lt $deadline ] || fail "not within $1 s: $2"
    sleep 0.3
  done
  pass "$2"
}

# refused PATTERN COMMAND...: it fails, and says why.
refused() {
  local output
  if output=$("${@:2}" 2>&1) || ! grep -Eq -- "$1" <<< "$output"; then
    echo "expected a refusal with '$1', and got: ${output:0:500}" >&2
    return 1
  fi
}

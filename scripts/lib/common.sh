# shellcheck shell=bash
# Sourced by every script: where things are, and a few helpers.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export ROOT
export TESTBED_TOOLS=${TESTBED_TOOLS:-$HOME/.cache/narthex}
export PATH=$TESTBED_TOOLS/bin:$TESTBED_TOOLS/conda/bin:$PATH:/usr/sbin:/sbin
[ -z "${TESTBED_KUBERNETES:-}" ] || PATH=$TESTBED_TOOLS/kubernetes-$TESTBED_KUBERNETES/bin:$PATH

have() { command -v "$1" >/dev/null; }

step() { printf '\n==> %s\n' "$*" >&2; }

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

usage_error() {
  usage >&2
  exit 2
}

# Repeats a command until it succeeds, for at most three minutes.
await() {
  local deadline=$((SECONDS + 180))
  until "$@" >/dev/null 2>&1; do
    [ "$SECONDS" -lt "$deadline" ] || die "timed out waiting for: $*"
    sleep 0.25
  done
}

is_root() { [ "$(id -u)" = 0 ]; }

as_root() {
  if is_root; then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    die "this step needs root: run as root, or install sudo"
  fi
}

port_in_use() { (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# Prints the first free loopback port from $1 up.
free_port() {
  local port=$1
  while port_in_use "$port"; do port=$((port + 1)); done
  echo "$port"
}

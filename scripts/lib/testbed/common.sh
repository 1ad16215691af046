# shellcheck shell=bash
# What the testbed's outside (scripts/testbed) and inside (init) share.

[ "$(uname)" = Linux ] || die "the testbed needs Linux"
STATE=$(realpath --canonicalize-missing "${TESTBED_STATE:-/tmp/testbed}")
export TESTBED_STATE=$STATE
export KUBECONFIG=$STATE/kubeconfig
export NODE_IP=10.200.0.1

pack_image() { python3 "$ROOT/scripts/lib/testbed/image.py" "$@"; }

spawn() { "$@" >"$STATE/log/$1.log" 2>&1 & }

# shellcheck shell=bash
# Gives the testbed a cgroup tree of its own, which its kubelet sees as the machine's root.

CGROUPS=/sys/fs/cgroup

cgroup_v2() { [ -e $CGROUPS/cgroup.controllers ]; }

cgroup_paths() {
  local name controller path
  name=narthex-testbed-$(cksum <<<"$STATE" | cut -d' ' -f1)
  if cgroup_v2; then
    # A v2 group that holds processes, as ours does, can't pass controllers on. The root can.
    echo "$CGROUPS/$name"
    return
  fi
  while IFS=: read -r _ controller path; do
    controller=$CGROUPS/${controller#name=}
    [ ! -e "$controller/cgroup.procs" ] || echo "$controller${path%/}/$name"
  done </proc/self/cgroup
}

delegate_controllers() {
  local controller
  for controller in cpu cpuset memory pids; do
    grep -qw $controller "$1/cgroup.controllers" || continue
    echo "+$controller" >"$1/cgroup.subtree_control" ||
      die "can't enable the $controller controller below $1: run the testbed outside a container"
  done
}

# Replaces this process with a command, in a cgroup namespace rooted at the testbed's groups.
exec_in_cgroups() {
  local group file
  if cgroup_v2; then
    group=$(<"$STATE/cgroups")
    delegate_controllers $CGROUPS
    mkdir -p "$group/init"
    echo $BASHPID >"$group/cgroup.procs"
    # The namespace's root must be empty again before it can delegate.
    # shellcheck disable=SC2016 # the inner shell expands them
    exec unshare --cgroup sh -c 'echo $$ >"$0/init/cgroup.procs" && exec "$@"' "$group" "$@"
  fi
  while read -r group; do
    mkdir -p "$group"
    for file in cpuset.cpus cpuset.mems; do
      [ ! -e "$group/$file" ] || cat "$group/../$file" >"$group/$file"
    done
    echo $BASHPID >"$group/cgroup.procs"
  done <"$STATE/cgroups"
  exec unshare --cgroup "$@" </dev/null
}

# Inside the namespaces: mounts a /sys that shows the testbed's network and cgroups.
mount_own_sys() {
  local hierarchies hierarchy
  if cgroup_v2; then
    mount -t sysfs sysfs /sys
    mount -t cgroup2 cgroup2 $CGROUPS
    delegate_controllers $CGROUPS
    return
  fi
  hierarchies=$(find $CGROUPS -mindepth 1 -maxdepth 1 -type d ! -name unified -printf '%f\n')
  mount -t sysfs sysfs /sys
  mount -t tmpfs tmpfs $CGROUPS
  for hierarchy in $hierarchies; do
    mkdir "$CGROUPS/$hierarchy"
    mount -t cgroup -o "${hierarchy/#systemd/none,name=systemd}" cgroup "$CGROUPS/$hierarchy"
  done
}

remove_cgroups() {
  local group
  while read -r group; do
    [ ! -d "$group" ] || await find "$group" -depth -type d -delete
  done <"$STATE/cgroups"
}

# shellcheck shell=bash
# The one node: containerd, the kubelet, kube-proxy, DNS, images and volumes. Runs in the state directory.

VOLUMES=256
POD_NETWORK=10.200.0.0/24

# Gives the kubelet its own copy of the machine-wide settings and directories that it changes.
private_mounts() {
  local dir key
  for key in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
    kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
    [ -e "/proc/sys/$key" ] || continue
    cat "/proc/sys/$key" >"sysctl.${key//\//.}"
    mount --bind "sysctl.${key//\//.}" "/proc/sys/$key"
  done
  for dir in /run /var/log /var/lib/cni /var/lib/kubelet; do
    mkdir -p "$dir" "root$dir"
    mount --bind "root$dir" "$dir"
  done
  mount --make-rshared /
}

write_node_config() {
  mkdir -p cni
  cat >cni/10-bridge.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [
  {"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
   "ipam": {"type": "host-local", "subnet": "$POD_NETWORK"}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
END
  cat >containerd.toml <<END
version = 2
root = "$STATE/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "registry.k8s.io/pause:testbed"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$STATE/cni" }
END
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
failSwapOn: false
maxPods: 250
oomScoreAdj: $(</proc/self/oom_score_adj)
resolvConf: ""
clusterDomain: cluster.local
clusterDNS: [$NODE_IP]
authentication: {x509: {clientCAFile: $STATE/ca.crt}}
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
END
  cat >Corefile <<END
cluster.local {
  bind $NODE_IP
  prometheus $NODE_IP:9153
  kubernetes {
    kubeconfig $STATE/kubeconfig testbed
  }
}
END
}

import_image() { pack_image "$@" | ctr --namespace k8s.io images import -; }

# preload COMPONENT PROGRAM...: under upstream's name and with upstream's user, tagged with the real version.
preload() {
  local component=$1 ref programs=("${@:2}") files=() file
  ref=quay.io/prometheus/$component:v$("$2" --version 2>&1 | sed -nE '1s/.*version ([0-9.]+).*/\1/p')
  # Debian's Alertmanager reads from files the templates that upstream's has built in.
  if [ "$component" = alertmanager ]; then
    for file in /usr/share/prometheus/alertmanager/{default,email}.tmpl; do
      files+=(--file "$file=$TESTBED_TOOLS/debs/root$file")
    done
  fi
  import_image "$ref" --shell --user nobody "${files[@]}" "${programs[@]/#/$TESTBED_TOOLS/bin/}"
  echo "$component=$ref" >>images/preloaded
}

volume_manifests() {
  cat <<END
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/no-provisioner
END
  local volume
  for volume in volumes/*; do
    cat <<END
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: ${volume#*/}}
spec:
  storageClassName: local
  capacity: {storage: 1Ti}
  accessModes: [ReadWriteOnce]
  local: {path: $STATE/$volume}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}]}}
END
  done
}

start_node() {
  private_mounts
  sysctl -qw net.ipv4.ip_forward=1
  write_node_config
  spawn containerd --config containerd.toml
  await ctr version
  import_image registry.k8s.io/pause:testbed --shell --entrypoint '/bin/sleep inf'
  spawn kubelet --config kubelet.yaml --kubeconfig kubeconfig --node-ip "$NODE_IP"
  spawn kube-proxy --kubeconfig kubeconfig --cluster-cidr $POD_NETWORK --conntrack-max-per-core 0 \
    --metrics-bind-address "$NODE_IP:10249" --oom-score-adj "$(</proc/self/oom_score_adj)"
  spawn coredns -conf Corefile
  import_image testbed.test/busybox:1 --shell --entrypoint /bin/sh
  preload prometheus prometheus promtool
  preload alertmanager alertmanager amtool
  preload node-exporter node_exporter
  seq -f volumes/local-%g $VOLUMES | xargs mkdir -p
  volume_manifests | kubectl create --validate=false -f - >/dev/null
  await kubectl wait --for condition=Ready node/node-1 --timeout 10s
}

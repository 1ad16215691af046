# shellcheck shell=bash
# etcd, the API server, the controller manager and the scheduler. Runs in the state directory.

create_credentials() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens.csv
  openssl genrsa -out sa.key 2048
  openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=testbed-ca -keyout ca.key -out ca.crt
  openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=testbed/O=system:masters \
    -CA ca.crt -CAkey ca.key -keyout tls.key -out tls.crt -addext basicConstraints=CA:FALSE \
    -addext "subjectAltName=IP:127.0.0.1,IP:$NODE_IP,IP:10.96.0.1,DNS:kubernetes.default.svc"
  kubectl config set-cluster testbed --server "https://$NODE_IP:6443" --certificate-authority ca.crt --embed-certs
  kubectl config set-credentials admin --token "$token"
  kubectl config set-context testbed --cluster testbed --user admin
  kubectl config use-context testbed
}

# Starts the API server again whenever it ends, which `testbed restart-apiserver` relies on.
supervise_apiserver() {
  while :; do
    kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$NODE_IP" \
      --tls-cert-file tls.crt --tls-private-key-file tls.key --client-ca-file ca.crt \
      --kubelet-client-certificate tls.crt --kubelet-client-key tls.key \
      --kubelet-preferred-address-types InternalIP --token-auth-file tokens.csv \
      --authorization-mode Node,RBAC --allow-privileged --service-cluster-ip-range 10.96.0.0/16 \
      --enable-admission-plugins OwnerReferencesPermissionEnforcement \
      --service-account-key-file sa.key --service-account-signing-key-file sa.key \
      --service-account-issuer https://kubernetes.default.svc \
      --audit-policy-file audit.yaml --audit-log-path log/audit.jsonl --audit-log-maxsize 4000 &
    echo $! >apiserver.pid
    wait $! || sleep 0.5
  done
}

start_control_plane() {
  create_credentials >log/credentials.log 2>&1
  cat >audit.yaml <<END
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, userGroups: ["system:serviceaccounts"]}]
END
  # A single member has nobody to send heartbeats to.
  spawn etcd --data-dir etcd --unsafe-no-fsync --log-level warn --heartbeat-interval 500 --election-timeout 2500 \
    --listen-metrics-urls "http://$NODE_IP:2381"
  supervise_apiserver >log/kube-apiserver.log 2>&1 &
  await kubectl get --raw /readyz
  local client=(--kubeconfig kubeconfig --leader-elect=false --kube-api-qps 200 --kube-api-burst 400)
  # So that they take a ServiceAccount's token for their metrics.
  client+=(--authentication-kubeconfig kubeconfig --authorization-kubeconfig kubeconfig --authentication-skip-lookup)
  spawn kube-controller-manager "${client[@]}" --service-account-private-key-file sa.key --root-ca-file ca.crt
  spawn kube-scheduler "${client[@]}"
}

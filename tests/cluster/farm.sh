# shellcheck shell=bash
# Drives the farm in the namespace quatfarm, and renders in the namespace art.

farm() { kubectl -n quatfarm "$@"; }

art() { kubectl -n art "$@"; }

# upgrade HELM_FLAGS...: on top of the values so far.
upgrade() { helm upgrade -n quatfarm quatfarm quatfarm-*.tgz --reuse-values "$@" > /dev/null; }

# pool NAME FIELD: a field of the pool's Deployment, 0 if it is unset.
pool() { farm get deployment "quatfarm-worker-$1" -o json | jq -r "$2 // 0"; }

# pods LABEL: their names, those that are leaving included.
pods() { farm get pods -l "$1" -o name; }

# are_gone NAMES: as `pods` gave them.
are_gone() { ! pods app.kubernetes.io/name=quatfarm | grep -xF "$1"; }

pod_count() { pods "quatfarm.dev/pool=$1" | wc -l; }

pool_is_empty() { is 0 pool "$1" .spec.replicas && is 0 pod_count "$1"; }

rolled_out() { farm rollout status --timeout=90s deployment/quatfarm-{operator,stitcher} > /dev/null; }

leader() { farm get lease quatfarm-operator -o 'jsonpath={.spec.holderIdentity}'; }

leader_metrics() { kubectl get --raw "/api/v1/namespaces/quatfarm/pods/$(leader):9090/proxy/metrics"; }

secret() { farm get secret quatfarm -o json | jq -r ".data[\"$1\"] | @base64d"; }

address() { farm get service "quatfarm-$1" -o 'jsonpath={.spec.clusterIP}'; }

# manifest NAME [JQ_EDIT]: writes NAME.json, the first example under that name.
manifest() { jq ".metadata.name = \"$1\" | ${2:-.}" example.json > "$1.json"; }

# render NAME [JQ_EDIT]
render() {
  manifest "$@"
  art apply -f "$1.json" > /dev/null
}

# keep NAME BACKEND COUNT: a suspended render that keeps that many pods.
keep() {
  render "$1" ".spec.suspend = true | .spec.scheduling.backend = \"$2\" |
    .metadata.annotations[\"quatfarm.dev/keep-workers\"] = \"$3\""
}

forget() { art delete juliarender "$@" > /dev/null; }

# status NAME FIELD
status() { art get juliarender "$1" -o json | jq -r ".status | $2"; }

summary() { status "$1" '.conditions[] | select(.type == "Complete") | .reason + ": " + .message'; }

is_under_way() { is true status "$1" '.tilesDone > 0 and .tilesDone < .tilesTotal'; }

events() { art get events --field-selector "involvedObject.name=$1" -o json | jq -r '.items[] | .reason + ": " + .message'; }

# get NAME [FLAGS]: downloads NAME.png.
get() { timeout 120 quatfarm get "$1" -n art -o "$1.png" "${@:2}" > /dev/null; }

equals_a_local_render() {
  quatfarm render --backend cpu "$1.json" -o local.png > /dev/null 2>&1
  pngtopnm "$1.png" > farm.ppm && pngtopnm local.png | cmp - farm.ppm
}

# user NAME NAMESPACE ROLE: writes NAME.kubeconfig, with a client certificate and no token.
user() {
  local pki=$TB/state/pki
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj "/CN=$1" -keyout "$1.key" -out "$1.crt" \
    -CA "$pki/ca.crt" -CAkey "$pki/ca.key" -addext basicConstraints=critical,CA:FALSE 2> /dev/null
  kubectl config view --raw -o json |
    jq ".users[0].user = {\"client-certificate\": \"$PWD/$1.crt\", \"client-key\": \"$PWD/$1.key\"}" > "$1.kubeconfig"
  kubectl -n "$2" create rolebinding "$1" --clusterrole "$3" --user "$1" > /dev/null
}

code() { curl -s -m 10 -o /dev/null -w '%{http_code}' "$@"; }

# by_proxy USER PATH [CURL_FLAGS...]: the status code of a call to the stitchers.
by_proxy() {
  code --cacert "$TB/state/pki/ca.crt" --cert "$1.crt" --key "$1.key" "${@:3}" \
    "https://127.0.0.1:6443/api/v1/namespaces/quatfarm/services/quatfarm-stitcher:download/proxy/$2"
}

# certificate ADDRESS: writes tls.crt and tls.key, and the private CA that signed them as ca.crt.
certificate() {
  local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1)
  "${new[@]}" -subj /CN=ca -keyout ca.key -out ca.crt 2> /dev/null
  "${new[@]}" -subj /CN=server -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key \
    -addext basicConstraints=critical,CA:FALSE -addext "subjectAltName=IP:$1" 2> /dev/null
}

make_secret() { farm create secret generic "$1" "${@:2}" > /dev/null; }

# shellcheck disable=SC2034 # The proofs use it.
# A CPU pod that is slow enough for things to happen in mid-render.
SLOW_CPUS=(--set pools.gpu.maxReplicas=0
  --set-json 'pools.cpu={"backend": "cpu", "maxReplicas": 1, "resources": {"limits": {"cpu": "100m"}}}')

# The namespace quatfarm is restricted.
prepare_cluster() {
  local namespace claim
  for namespace in quatfarm art lab; do
    kubectl create namespace $namespace > /dev/null
  done
  kubectl label namespace quatfarm pod-security.kubernetes.io/{enforce,warn}=restricted > /dev/null
  # The cluster has no provisioner, so each claim gets a folder. The second is that of release 0.1.0.
  for claim in quatfarm-images data-quatfarm-nats-0; do
    install -d -o 65532 -g 65532 "$TB/state/volumes/$claim"
    kubectl apply -f - > /dev/null << YAML
apiVersion: v1
kind: PersistentVolume
metadata: {name: $claim}
spec:
  accessModes: [ReadWriteOnce, ReadWriteMany]
  capacity: {storage: 20Gi}
  hostPath: {path: $TB/state/volumes/$claim}
  claimRef: {namespace: quatfarm, name: $claim}
YAML
  done
}

# install_farm [HELM_FLAGS...]: into a cluster that has none.
install_farm() {
  prepare_cluster
  helm package "${CHART:-$PROJECT/charts/quatfarm}" > /dev/null
  helm install -n quatfarm quatfarm quatfarm-*.tgz -f "$TESTS/values.yaml" "$@" --wait --timeout 120s > install.log 2>&1 ||
    fail "helm install: $(cat install.log)"
  kubectl create --dry-run=client -o json -f "$PROJECT/examples/paper-1.yaml" | jq 'del(.metadata.namespace)' > example.json
}

# Undoes all that a proof may have done to the cluster. The CRDs stay, as they do for users, and the next install takes
# them over. Kubernetes can take until its next resync, five minutes, to delete one.
remove_farm() {
  helm uninstall -n quatfarm quatfarm --ignore-not-found > /dev/null
  kubectl delete --ignore-not-found --timeout=90s namespace/{quatfarm,art,lab} pv/{quatfarm-images,data-quatfarm-nats-0} > /dev/null
  kubectl patch node node1 --subresource=status --type=merge -p '{"status": {"capacity": {"nvidia.com/gpu": "0"}}}' > /dev/null
  kubectl patch node node1 --type=merge -p '{"spec": {"taints": null}}' > /dev/null
  rm -rf "$TB/state/volumes"
}

store_paper_1() {
  render paper-1
  expect "a first picture is stored" get paper-1
}

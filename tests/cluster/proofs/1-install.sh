# shellcheck shell=bash
# The packaged chart goes into a restricted namespace, and asks for no worker.

for namespace in quatfarm art lab; do
  kubectl create namespace $namespace > /dev/null
done
kubectl label namespace quatfarm pod-security.kubernetes.io/{enforce,warn}=restricted > /dev/null

# The cluster has no provisioner, so each claim gets a folder.
for claim in quatfarm-images data-quatfarm-nats-0; do
  install -d -o 65532 -g 65532 "$TB/state/volumes/$claim"
  kubectl apply -f - > /dev/null << YAML
apiVersion: v1
kind: PersistentVolume
metadata: {name: $claim}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 20Gi}
  hostPath: {path: $TB/state/volumes/$claim}
  claimRef: {namespace: quatfarm, name: $claim}
YAML
done

helm package "$PROJECT/charts/quatfarm" > /dev/null
helm install -n quatfarm quatfarm quatfarm-*.tgz -f "$TESTS/values.yaml" --wait --timeout 120s > install.log 2>&1 ||
  fail "helm install: $(cat install.log)"
expect "no pod or template offends the restricted level" is 0 grep -c PodSecurity install.log
expect "the notes give the next command" grep -q 'quatfarm get' install.log
for name in gpu cpu; do
  # The generation counts every change of the spec.
  within 10 "the $name pool was made at zero and never scaled" is '1 0' pool $name '"\(.metadata.generation) \(.spec.replicas)"'
done
kubectl create --dry-run=client -o json -f "$PROJECT/examples/paper-1.yaml" | jq 'del(.metadata.namespace)' > example.json

# shellcheck shell=bash
# NATS lands on a node that then falls silent, and comes back on another.

install_farm "${SLOW_CPUS[@]}"
kubectl cordon node1 > /dev/null
kubectl create -f - > /dev/null <<< '{apiVersion: v1, kind: Node, metadata: {name: doomed}}'
kubectl patch node doomed --subresource=status --type=merge -p "$(kubectl get node node1 -o json | jq '{status: (.status | {allocatable, capacity, conditions})}')" > /dev/null
lost=$SECONDS
farm delete pod -l app.kubernetes.io/component=nats > /dev/null
within 30 "NATS is on the node" is doomed farm get pods -l app.kubernetes.io/component=nats -o 'jsonpath={.items[0].spec.nodeName}'
kubectl uncordon node1 > /dev/null
within 90 "it is ready on the other" is 1 farm get deployment quatfarm-nats -o 'jsonpath={.status.readyReplicas}'
echo "that took $((SECONDS - lost)) s from the node's last word"
store_paper_1
farm delete pod --field-selector spec.nodeName=doomed --force > /dev/null 2>&1
kubectl delete node doomed > /dev/null

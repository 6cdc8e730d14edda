# shellcheck shell=bash
# Uninstalling in mid-render hangs nothing and deletes no image.

install_farm "${SLOW_CPUS[@]}"
store_paper_1
manifest last '.spec.image += {samples: 1024, noise: 0, width: 4096}'
farm apply -f last.json > /dev/null
within 40 "a render in the farm's own namespace is under way" \
  says '^[1-9]' farm get juliarender last -o 'jsonpath={.status.tilesDone}'
helm uninstall -n quatfarm quatfarm > /dev/null
within 12 "uninstalling ends every pod, well before any is killed" is '' pods app.kubernetes.io/name=quatfarm
expect "the render was unfinished" is Rendering farm get juliarender last -o 'jsonpath={.status.phase}'
expect "the CRD and the renders stay" is Succeeded status paper-1 .phase
expect "the claim with the images stays" is Bound farm get pvc quatfarm-images -o 'jsonpath={.status.phase}{.metadata.deletionTimestamp}'
delete_namespaces() { kubectl delete namespace quatfarm art --timeout=60s > /dev/null; }
expect "the namespaces delete without hanging" delete_namespaces

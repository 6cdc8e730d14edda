# shellcheck shell=bash
# Four pods become one, the leader goes, and every daemon is upgraded, all within one render.

install_farm "${SLOW_CPUS[@]}" --set pools.cpu.maxReplicas=4
keep warm CPU 9
within 60 "keep-workers brings pods with no work, up to the maximum" is 4 pool cpu .status.readyReplicas
expect "a worker has no token and no secret but its own" is '["tmp"] ["worker-password"]' \
  jq -r '.items[0].spec | "\([.volumes[].name]) \([.containers[0] | .envFrom[]?, (.env[].valueFrom.secretKeyRef.key | values)])"' \
  <(farm get pods -l quatfarm.dev/pool=cpu -o json)

before=$(pods quatfarm.dev/pool=cpu)
first=$(leader)
farm delete pod "$first" --wait=false > /dev/null
is_led_by_other_than() { leader | grep -qv "$1"; }
within 6 "when the leader leaves, the other operator takes the lease at once" is_led_by_other_than "$first"
rolled_out

second=$(leader)
container=$(farm get pod "$second" -o 'jsonpath={.status.containerStatuses[0].containerID}')
ctr -n k8s.io task pause "${container#*//}"
sleep 8
expect "a frozen leader keeps the lease for its duration" is "$second" leader
within 15 "and then loses it" is_led_by_other_than "$second"
ctr -n k8s.io task resume "${container#*//}"
within 10 "thawed, it stops" says 'the lease was lost' farm get pod "$second" -o 'jsonpath={.status.containerStatuses[0]}'

render whole '.spec.image += {samples: 400, noise: 0}'
within 30 "four pods trace one render" is true status whole '.workers == 4 and .tilesDone > 0'
expect "the new leaders kept the pods" is "$before" pods quatfarm.dev/pool=cpu
expect "the backlog is exported" says '^quatfarm_pool_backlog_seconds\{backend="cpu",pool="cpu"\} [1-9]' leader_metrics
keep warm CPU 0
upgrade --set pools.cpu.maxReplicas=1
within 10 "three pods leave at once" is 1 pod_count cpu
expect "that was in mid-render" is_under_way whole

before=$(pods 'app.kubernetes.io/component in (operator,stitcher,worker)')
upgrade --set log.format=json
rolled_out
within 30 "helm upgrade replaces every daemon" are_gone "$before"
expect "that was in mid-render too" is_under_way whole
upgrade --set-json 'pools.cpu.resources={"requests": {"cpu": "100m"}, "limits": {"cpu": 2}}'
expect "the render completes" get whole
expect "its pixels equal a local render's" equals_a_local_render whole
forget warm

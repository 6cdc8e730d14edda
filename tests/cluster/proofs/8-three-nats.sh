# shellcheck shell=bash
# Three NATS servers replicate the streams, and a render outlasts one of them.

install_farm "${SLOW_CPUS[@]}" --set nats.replicas=3
replicas() {
  kubectl get --raw '/api/v1/namespaces/quatfarm/pods/quatfarm-nats-peers-0:8222/proxy/jsz?streams=true&config=true' |
    jq -c '[.account_details[].stream_detail[].config.num_replicas]'
}
within 45 "both streams have three replicas" is '[3,3]' replicas
render whole '.spec.image += {samples: 48, noise: 0}'
within 40 "a render is under way" is_under_way whole
farm delete pod quatfarm-nats-peers-1 --grace-period=1 > /dev/null
expect "it completes though a server comes back empty" get whole
expect "its pixels equal a local render's" equals_a_local_render whole
within 40 "all three are ready again" is 3 farm get statefulset quatfarm-nats-peers -o 'jsonpath={.status.readyReplicas}'

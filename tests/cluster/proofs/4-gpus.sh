# shellcheck shell=bash
# GPUs arrive in mid-render, at first with a broken driver. Then they take the work alone.

# The CPU pod is slow, so that the render lasts until the GPU pod has joined.
install_farm --set-json 'pools.gpu={"backend": "gpu", "maxReplicas": 1, "graceSeconds": 5, "retrySeconds": 3,
    "resources": {"requests": {"cpu": "50m"}, "limits": {"nvidia.com/gpu": 1}}}' \
  --set-json 'pools.cpu={"backend": "cpu", "maxReplicas": 1, "resources": {"limits": {"cpu": "100m"}}}'
render long '.spec.image += {samples: 1024, noise: 0, width: 4096}'
within 40 "a CPU pod traces while the GPU pod is pending" is_under_way long
render gpu-only '.spec.scheduling.backend = "GPU"'
within 10 "a render for GPUs only says what it waits for" says '^WaitingForPool: .*Insufficient nvidia.com/gpu' summary gpu-only

kubectl patch node node1 --subresource=status --type=json \
  -p '[{"op": "add", "path": "/status/capacity/nvidia.com~1gpu", "value": "2"}]' > /dev/null
within 40 "a worker that finds only a software adapter exits, and says what to fix" \
  says 'only the software adapter.*NVIDIA_DRIVER_CAPABILITIES' summary gpu-only
within 20 "the pool gives its node back" is 0 pool gpu .spec.replicas
within 20 "and is tried again" is 1 pool gpu .spec.replicas
expect "no CPU pod has touched the render for GPUs" is 'Pending 0' status gpu-only '"\(.phase) \(.tilesDone)"'

forget gpu-only
upgrade --set pools.gpu.allowSoftwareGpu=true --set pools.gpu.graceSeconds=20
joined() { says '^quatfarm_workers\{.*llvmpipe.*pool="gpu"\} 1' leader_metrics && is 2 status long .workers; }
within 60 "a mended GPU pod joins the CPU pod in mid-render" joined
forget long
within 30 "both pools return to zero" is '' pods app.kubernetes.io/component=worker

kubectl taint node node1 nvidia.com/gpu=present:NoSchedule > /dev/null
before=$(pool cpu .metadata.generation)
render on-gpu
expect "a render on the tainted GPU node completes" get on-gpu
expect "it was traced through wgpu" says '^GPU llvmpipe' status on-gpu '.totals | "\(.backend) \(.byWorker[0].adapter)"'
expect "no CPU pod was asked for" is "$before" pool cpu .metadata.generation
expect "the picture matches the reference" "$TESTS/matches" on-gpu.png "$PROJECT/tests/reference/paper-1.png"
kubectl taint node node1 nvidia.com/gpu- > /dev/null

upgrade --set pools.gpu.maxReplicas=0
within 20 "a pool with a maximum of 0 is emptied" pool_is_empty gpu
render no-pool '.spec.scheduling.backend = "gpu"'
within 20 "a render that no pool can serve says so" says '^NoPool: .*no GPU pool' summary no-pool
forget no-pool

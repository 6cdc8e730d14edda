# For nodes set up by the NVIDIA GPU Operator. Written from NVIDIA's documentation; it has not run on
# such a cluster.
pools:
  gpu:
    nodeSelector: {nvidia.com/gpu.present: "true"}
    # Needed before the operator's version 25.10.
    runtimeClassName: nvidia

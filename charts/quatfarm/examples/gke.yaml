# For GKE. Written from Google's and NVIDIA's documentation; it has not run on a GKE cluster.
pools:
  gpu:
    nodeSelector: {cloud.google.com/gke-accelerator: nvidia-l4}
    # GKE mounts the driver here and runs no ldconfig.
    env: {LD_LIBRARY_PATH: /usr/local/nvidia/lib64}
    # A new node installs its driver and pulls the image first.
    giveUpSeconds: 600

# GKE may refuse a binding to all who have signed in, so name those who may download images.
downloads:
  subjects:
    - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts"}
    # - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: GROUP@YOUR-DOMAIN}

# A bucket by workload identity:
# store: {url: gs://BUCKET/renders, cloudIdentity: true}
# stitcher:
#   serviceAccountAnnotations: {iam.gke.io/gcp-service-account: NAME@PROJECT.iam.gserviceaccount.com}

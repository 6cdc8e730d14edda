image:
  # Required: where you pushed the image that you built from the Dockerfile.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  # sha256:... pins the image, whatever its tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Starts every object's name, in place of the release's.
fullnameOverride: ""
# For every object and pod.
commonLabels: {}
# Lets a drain take only one replica at a time of the operator, the stitcher or NATS. A cluster of one node gets none.
disruptionBudgets: true

# Each entry becomes a Deployment of workers, which the operator scales. An entry may set any key of
# poolDefaults. Set an entry to null to remove it.
pools:
  gpu:
    backend: gpu
    maxReplicas: 4
  cpu:
    backend: cpu
    maxReplicas: 8

poolDefaults:
  minReplicas: 0
  maxReplicas: 4
  # false leaves the Deployment's replicas to your own autoscaler.
  autoscale: true
  # Among pools of one backend, the lowest order is filled first.
  order: 0
  # A pod is started for each this many seconds of work.
  secondsPerPod: 15
  # A pod is kept this long after it was last needed.
  idleSeconds: 120
  # Pods that are not ready by then lose their work to the next pool, and at last to the CPU pools.
  graceSeconds: 20
  # A pool whose pods hold nodes for this long with none ready goes to zero.
  giveUpSeconds: 300
  # It is tried again after this long, doubled each time up to 16 times.
  retrySeconds: 300
  # Lets a GPU worker trace on a software Vulkan driver. For tests.
  allowSoftwareGpu: false
  # null stands for the backend's, below. Anything else replaces those whole.
  resources: null
  tolerations: null
  nodeSelector: {}
  affinity: {}
  runtimeClassName: ""
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}
  # Each needs only its topologyKey. Left empty, all but workers prefer to spread over nodes and zones.
  topologySpreadConstraints: []
  extraVolumes: []
  extraVolumeMounts: []
  # NAME: value, or NAME: {valueFrom: ...}.
  env: {}

backendDefaults:
  gpu:
    # The cores compress what the GPU traces. Three still fit a node that has four.
    resources:
      requests: {cpu: "3", memory: 512Mi}
      limits: {memory: 4Gi, nvidia.com/gpu: 1}
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  cpu:
    # A worker starts a thread for each core of its limit.
    resources:
      requests: {cpu: "1", memory: 256Mi}
      limits: {cpu: "4", memory: 1Gi}
    tolerations: []

operator:
  # They elect a leader; the others stand by.
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}
  topologySpreadConstraints: []
  extraVolumes: []
  extraVolumeMounts: []
  env: {}

limits:
  # By namespace, with "*" for all others, as in {art: 10, "*": 0}.
  maxPriority: {}
  maxWorkers: {}
  # A namespace whose results take this much renders no more.
  quotaGigabytes: {}
  # The most estimated work in one render.
  maxGpuSeconds: 86400

stitcher:
  # More than one needs a bucket, or a ReadWriteMany volume.
  replicas: 1
  # For workload identity.
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}
  topologySpreadConstraints: []
  extraVolumes: []
  extraVolumeMounts: []
  # Such as AWS_REGION, AWS_ENDPOINT_URL or AZURE_STORAGE_ACCOUNT_NAME.
  env: {}

store:
  # s3://bucket/prefix, gs://bucket/prefix or az://container/prefix. Empty means the volume.
  url: ""
  # A Secret whose keys are the cloud's usual variables. Only the stitcher gets it.
  existingSecret: ""
  # Ask the cloud's metadata service for credentials, as workload identity on GKE needs.
  cloudIdentity: false
  # A Secret whose key ca.crt is the private CA of the bucket's server.
  caSecret: ""
  # When you change the url: the old one, or "volume", to bring its results along; "none" to leave them.
  moveFrom: ""
  # Results older than this are deleted. By namespace, as in {art: 365, "*": 30}; 0 or no entry keeps them.
  keepDays: {}
  # The chart's claim outlives `helm uninstall`.
  volume:
    existingClaim: ""
    size: 20Gi
    storageClassName: ""
    accessMode: ReadWriteOnce

nats:
  # 1, or 3 for a cluster that renders on while one server is lost.
  replicas: 1
  image:
    repository: docker.io/library/nats
    tag: 2.15.1-alpine
    pullPolicy: IfNotPresent
  # The streams reserve 1.25 GiB. They hold nothing that cannot be made again.
  volume:
    size: 4Gi
    # Empty means the node's own disk. Either way the volume goes with its pod.
    storageClassName: ""
  service:
    # LoadBalancer or NodePort lets desktops join, together with networkPolicy.natsFrom.
    type: ClusterIP
    annotations: {}
  # A Secret with tls.crt and tls.key, for desktops that join with a tls:// URL.
  tlsSecret: ""
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}
  topologySpreadConstraints: []
  extraVolumes: []
  extraVolumeMounts: []
  env: {}
  # With a url, the chart installs no NATS.
  external:
    url: ""
    # Secrets with any of the keys user, password, token and nats.creds; the second is the workers'.
    existingSecret: ""
    workerExistingSecret: ""
    # Set if those Secrets hold nats.creds; ca.crt; tls.crt and tls.key.
    credsFile: false
    caFile: false
    clientCertificate: false

# A Secret with the keys download-key and, for the chart's NATS, farm-password and worker-password.
# Without one the chart makes random values, which Argo CD would change at every sync.
existingSecret: ""

downloads:
  # Who may reach the stitchers through the API server. Each gets only the renders that they may read.
  # null means all who have signed in; on GKE, where that is every Google account, all service accounts.
  subjects: null
  # The stitchers' own port, which the API server dials. The usual firewalls of EKS and GKE admit this one.
  port: 10250
  # Has the API server check that right at each download, besides the ticket that the stitcher checks.
  admissionPolicy: true

networkPolicy:
  enabled: true
  # Peers, as in a NetworkPolicy. The default admits every pod of the cluster to /metrics.
  metricsFrom:
    - namespaceSelector: {}
  # Who may reach NATS besides the farm's pods.
  natsFrom: []
  # Empty admits all, since only you know where your API server's connections come from.
  downloadsFrom: []
  # Egress rules to add for the pods that may otherwise reach only NATS and DNS.
  extraEgress: []

monitoring:
  # ConfigMaps for Grafana's sidecar.
  dashboards:
    enabled: true
    labels: {grafana_dashboard: "1"}
    annotations: {}
    # For a sidecar that watches only its own namespace. The default is the release's.
    namespace: ""
  # These two need the Prometheus Operator. kube-prometheus-stack wants the label release: ITS_RELEASE.
  podMonitor:
    enabled: false
    labels: {}
    interval: 15s
  alerts:
    enabled: false
    labels: {}
    # Where your people can read the project's docs folder. Each alert links to its section there.
    docsUrl: ""

crd:
  # They are upgraded with the release, and kept on uninstall.
  install: true

log:
  format: text
  level: info

# "[::]" on a cluster whose pods have IPv6 addresses.
listenAddress: 0.0.0.0

# Set to null where the platform picks the ids, as OpenShift does.
podIdentity: {runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532}

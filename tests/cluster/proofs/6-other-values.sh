# shellcheck shell=bash
# A move to a bucket with a private CA, an outside NATS, an existing Secret, an added pool with its own autoscaler, and a cap.

install_farm --set pools.gpu.maxReplicas=0 --set pools.cpu.resources.requests.cpu=100m
store_paper_1

node=10.200.0.1
certificate $node
install -D tls.crt certs/public.crt && install tls.key certs/private.key
MINIO_ROOT_USER=test-key MINIO_ROOT_PASSWORD=test-secret MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off MINIO_CI_CD=1 \
  minio server "$PWD/minio" --certs-dir certs --address $node:9000 > minio.log 2>&1 &
FARM_PASSWORD=outside-farm WORKER_PASSWORD=outside-worker \
  nats-server -a $node -c <(sed "s#/data#$PWD/nats#" "$PROJECT/charts/quatfarm/files/nats.conf") > nats.log 2>&1 &
s3() { curl -sf --cacert ca.crt --aws-sigv4 aws:amz:us-east-1:s3 -u test-key:test-secret -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$@"; }
within 30 "a bucket is made" s3 -X PUT https://$node:9000/renders

make_secret ca --from-file=ca.crt
make_secret s3 --from-literal=AWS_{ACCESS_KEY_ID=test-key,SECRET_ACCESS_KEY=test-secret}
make_secret keys --from-literal=download-key=another-key-that-is-long-enough
for role in farm worker; do
  make_secret nats-$role --from-literal={user=$role,password=outside-$role}
done
kubectl patch crd juliarenders.quatfarm.dev --type=json --field-manager=helm \
  -p '[{"op": "replace", "path": "/spec/names/shortNames", "value": ["old"]}]' > /dev/null
expect "a new store must say what becomes of the old one" refused 'set store.moveFrom=volume' upgrade --set store.url=s3://renders/farm
before=$(pods 'app.kubernetes.io/component in (operator,stitcher)')
upgrade --force-conflicts -f - << YAML
existingSecret: keys
store: {url: "s3://renders/farm", existingSecret: s3, caSecret: ca, moveFrom: volume}
stitcher: {env: {AWS_ENDPOINT_URL: "https://$node:9000"}}
nats:
  external: {url: "nats://$node:4222", existingSecret: nats-farm, workerExistingSecret: nats-worker}
limits: {maxWorkers: {art: 2}}
pools:
  cpu: {maxReplicas: 4}
  own: {backend: cpu, order: 1, autoscale: false, resources: {requests: {cpu: 10m}}}
YAML
expect "helm upgrade brings the CRD up to date" is jr kubectl get crd juliarenders.quatfarm.dev -o 'jsonpath={.spec.names.shortNames[0]}'
rolled_out
within 30 "the new operator leads, and makes the added pool" is 0 pool own .spec.replicas
within 30 "the old daemons are gone" are_gone "$before"
within 30 "the first render names its place in the bucket" says ^s3://renders/farm/ status paper-1 .output
before=$(pods app.kubernetes.io/component=stitcher)
upgrade --set store.moveFrom=,stitcher.replicas=2
within 30 "two stitchers take over, without the volume" are_gone "$before"
rolled_out
render in-bucket
expect "get fetches from the bucket" get in-bucket
expect "it is the bucket's object" cmp in-bucket.png <(s3 "https://$node:9000/renders/farm/art/in-bucket/$(status in-bucket .sceneHash).png")
expect "its pixels equal a local render's" equals_a_local_render in-bucket
mv paper-1.png before.png
expect "the volume's image is fetched from the bucket" get paper-1
expect "as it was" cmp before.png paper-1.png
expect "the volume has only that one" is paper-1 ls "$TB/state/volumes/quatfarm-images/art"

keep warm CPU 4
within 10 "a namespace's cap bounds the pods" is 2 pool cpu .spec.replicas
farm scale deployment quatfarm-worker-own --replicas=1 > /dev/null
upgrade --set poolDefaults.podLabels.upgraded=again
for name in own cpu; do
  within 10 "helm upgrade changes the pods of the pool $name" is again pool $name .spec.template.metadata.labels.upgraded
done
replicas() { echo "$(pool own .spec.replicas) $(pool cpu .spec.replicas)"; }
expect "and resets no replicas, whoever set them" is '1 2' replicas

# shellcheck shell=bash
# A farm is installed from a release's files alone. release/check runs it.

prepare_cluster
cd "$TB/dist" || exit
ctr -n k8s.io images import quatfarm-*-image.tar > /dev/null
image=$(tar -xOf quatfarm-*-image.tar index.json | jq -r '.manifests[0].annotations["org.opencontainers.image.ref.name"]')
helm install quatfarm quatfarm-*.tgz -n quatfarm --set "image.repository=${image%:*}" \
  --set nats.image.repository=localhost/nats,nats.image.tag=local --wait --timeout 120s > /dev/null
expect "the chart, the image and the binary are of one version" is "quatfarm ${image##*:}" farm exec deployment/quatfarm-operator -- quatfarm --version
expect "the image holds the licences" farm exec deployment/quatfarm-operator -- test -s /usr/share/doc/quatfarm/NOTICES.txt
expect "the SBOM lists crates and Debian's packages" is 2 jq '[.packages[].name | select(. == "wgpu" or . == "libvulkan1")] | length' quatfarm-*-sbom.spdx.json
expect "helm test passes" helm test -n quatfarm quatfarm

ln -s quatfarm amd64/kubectl-quatfarm
export PATH=$PWD/amd64:$PATH
expect "the binary works as a kubectl plugin" kubectl quatfarm submit first.yaml -n art --set image.scale=0.1
expect "and fetches the picture" get first
expect "which is the local one" "$TESTS/matches" first.png amd64.png

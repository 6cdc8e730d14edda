# shellcheck shell=bash
# A farm of release 0.1.0 is upgraded, chart and all, in mid-render. tests/upgrade runs it.

# With that access mode, as with a bucket, the old chart left the stitcher's strategy to Kubernetes.
CHART=$TB/first-release/charts/quatfarm install_farm "${SLOW_CPUS[@]}" --set store.volume.accessMode=ReadWriteMany \
  --set image.repository=localhost/quatfarm-first
store_paper_1
mv paper-1.png before.png
render still '.spec.image += {width: 800, height: 800, samples: 256}'
render film '.spec.image += {width: 400, height: 400, samples: 16} | .spec.animation = {frames: 40, turntable: 1}'
has_frames() { compgen -G "$TB/state/volumes/quatfarm-images/art/film/*/frame-00001.png"; }
has_segments() { compgen -G "$TB/state/volumes/quatfarm-images/_segments/*/*"; }
within 90 "the old farm has stored frames" has_frames
within 30 "and segments" has_segments

before=$(pods app.kubernetes.io/name=quatfarm)
rm quatfarm-*.tgz
helm package "$PROJECT/charts/quatfarm" > /dev/null
for name in still film; do
  expect "the $name is under way" is_under_way $name
done
upgrade --set image.repository=localhost/quatfarm-test --set-json 'pools.cpu.resources={"requests": {"cpu": "100m"}, "limits": {"cpu": 1}}'
rolled_out
within 60 "every pod is replaced" are_gone "$before"

expect "the picture completes" get still
expect "its pixels equal a local render's by this release" equals_a_local_render still
get_film() { timeout 120 quatfarm get film -n art -o farm > /dev/null && quatfarm render film.json --backend cpu -o local > /dev/null 2>&1; }
expect "the film completes" get_film
same_pixels() { for frame in local/*; do cmp <(pngtopnm "$frame") <(pngtopnm "farm/${frame#local/}") || return; done; }
expect "all its frames are this release's" same_pixels
expect "the older picture downloads" get paper-1
expect "as it was" cmp before.png paper-1.png
within 45 "no segment is left" refused '' has_segments
upgrade
expect "stitchers no longer overlap in a rollout" is Recreate farm get deployment quatfarm-stitcher -o 'jsonpath={.spec.strategy.type}'
expect "the older picture is listed" says paper-1 quatfarm ls -n art
expect "no render failed on the way" refused '' says Failed art get events

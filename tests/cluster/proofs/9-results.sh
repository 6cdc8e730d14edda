# shellcheck shell=bash
# Two teams list, fetch and remove results with their own rights, and an artist watches the farm in the studio.

install_farm "${SLOW_CPUS[@]}" --set pools.cpu.resources.limits.cpu=500m --set commonLabels.team=render
run_test() { helm test -n quatfarm quatfarm --logs > test.log 2>&1 || { cat test.log && false; }; }
expect "helm test renders, fetches and removes a picture" run_test
expect "its log says so" grep -q 'deleted 1 result' test.log
expect "the pools have the common labels too" is render pool cpu .metadata.labels.team
expect "no budget keeps the only node from being drained" is '' farm get poddisruptionbudgets -o name
farm delete pod quatfarm-test > /dev/null

user ada art view
user eve art edit
user bob lab edit
as() { timeout 120 quatfarm "${@:2}" --kubeconfig "$1.kubeconfig"; }
quietly() { "$@" > quiet.log 2>&1 || { cat quiet.log && false; }; }
listed() { as "$1" ls -n art --json | jq -r 'map(.name) | sort | join(" ")'; }
manifest knot '.spec.image = {width: 320, height: 240}'
expect "an editor submits a batch" quietly as eve submit knot.json -n art --vary 'fractal.slice=[0, 0.1, 0.2]'
expect "a viewer fetches it by its label" quietly as ada get -n art -l quatfarm.dev/batch=knot -o batch/
expect "and lists it" is 'knot-0 knot-1 knot-2' listed ada
expect "with its usage" says '^art,cpu,3,' as ada usage -n art --csv
expect "an administrator sees all namespaces" says '^quatfarm +cpu +1 ' quatfarm usage -A
expect "another team's own list is empty" says 'no results' as bob ls -n lab

hash=$(status knot-0 .sceneHash)
forget knot-0
expect "a deleted render's picture is fetched" quietly as ada get jr/knot-0 -n art -o gone.png
expect "as it was" cmp gone.png "batch/knot-0-$hash.png"
for command in ls usage "get knot-0 --hash $hash" 'rm knot-0 --yes'; do
  # shellcheck disable=SC2086 # Several words.
  expect "another team cannot $command" refused forbidden as bob $command -n art
done
expect "a viewer cannot remove it" refused 'the role edit has that right' as ada rm knot-0 -n art --yes
pass_of() { echo "Quatfarm-Ticket: $(art get resultpass "$1" -o 'jsonpath={.spec.ticket}')"; }
remove_nothing() { by_proxy "$1" remove/art -X DELETE -H "$(pass_of delete)" --json '[]'; }
expect "even with an editor's pass" is 403 remove_nothing ada
expect "which serves the editor" is 200 remove_nothing eve
expect "and a viewer's pass lists nothing for another team" is 403 by_proxy bob renders/art -H "$(pass_of read)"
expect "though it does for the viewer" is 200 by_proxy ada renders/art -H "$(pass_of read)"
expect "an editor prunes it" quietly as eve prune -n art --orphans --yes
expect "and removes another" quietly as eve rm knot-1 -n art --yes
expect "the third stays" is knot-2 listed ada
within 10 "the render says that its image was removed" says ^Removed summary knot-1
expect "and so does get" refused 'quatfarm retry' get knot-1

render tall '.spec.image += {samples: 1024, noise: 0, width: 1024, height: 4096}'
within 40 "a long render is under way" is true status tall '.tilesDone > 3'
art patch juliarender tall --type merge -p '{"spec": {"suspend": true}}' > /dev/null
within 20 "--partial writes its rows so far" says 'only [1-9][0-9]* of 4096 rows' as ada get tall -n art --partial
expect "as a whole picture with a telling name" says '1024 by 4096' sh -c 'pngtopnm tall-*.partial.png | pnmfile'
forget tall

render film '.spec.image += {samples: 64, noise: 0, width: 512, height: 512} | .spec.animation = {frames: 5000, turntable: 1}'
timeout 120 quatfarm get film -n art -o film > /dev/null 2>&1 &
within 30 "a film's frames come as they finish" test -e film/frame-00001.png
forget film

expect "the studio's farm view works in Chromium" quietly env QUATFARM="$(command -v quatfarm)" "$NODE" --test "$PROJECT/studio/tests/farm.js"

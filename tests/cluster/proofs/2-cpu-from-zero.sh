# shellcheck shell=bash
# With no GPU in the cluster, CPU pods come from zero, do the work, and go.

install_farm
within 20 "the operator makes the pools" is 0 pool gpu .spec.replicas
applied=$(millis)
render paper-1
within 10 "a GPU pod is asked for first" is 1 pool gpu .spec.replicas
took=$(($(millis) - applied))
expect "that took $took ms, within 2 s" [ $took -le 2000 ]
expect "get waits for the picture" get paper-1
took=$(($(millis) - applied))
expect "that took $took ms, within 30 s" [ $took -le 30000 ]
expect "the picture matches the reference" "$TESTS/matches" paper-1.png "$PROJECT/tests/reference/paper-1.png"
expect "another picture would not" refused 'covered in both' "$TESTS/matches" paper-1.png "$PROJECT/tests/reference/paper-2.png"
expect "one CPU pod traced it" is 'CPU 1' status paper-1 '"\(.totals.backend) \(.workers)"'
expect "an event says why" says 'FallingBackToCPU: .*Insufficient nvidia.com/gpu' events paper-1
within 20 "the CPU pool returns to zero" pool_is_empty cpu
within 10 "the GPU pool too" pool_is_empty gpu

generations() { pool cpu .metadata.generation && pool gpu .metadata.generation; }
before=$(generations)
forget paper-1
render paper-1
render paused '.spec.suspend = true'
within 10 "a render that is already stored completes" says ^AlreadyStored summary paper-1
within 10 "a suspended one is seen" is Suspended status paused .phase
expect "neither starts a pod" is "$before" generations

expect "get of a suspended render can be interrupted" \
  refused 'interrupted; run it again' timeout --preserve-status -s INT 2 quatfarm get paused -n art -o paused.png
expect "it leaves no file" is '' find . -name '*paused.png*'
expect "get names a missing render" refused 'no JuliaRender nothing in the namespace art' get nothing
render vast '.spec.image = {width: 131072, height: 131072, samples: 1024, noise: 0} | .spec.fractal += {iterations: 1000, power: 3}'
expect "get says why a render failed" refused 'vast failed: .*GPU-seconds' get vast
forget paused vast

render film '.spec.image = {width: 64, height: 48} | .spec.animation = {frames: 20, turntable: 1}'
get_film() { timeout 120 quatfarm get film -n art -o film > /dev/null; }
expect "get fetches a film" get_film
rm film/frame-0001[0-9].png
touch -d 2001-01-01 film/*
expect "and resumes" get_film
fetched_again() { find film -type f -newer film/frame-00000.png | wc -l; }
expect "with only the missing frames" is 10 fetched_again
expect "which a local render takes for its own" says '20 frames kept' sh -c 'quatfarm render film.json -o film 2>&1'
videos() { timeout 120 quatfarm get film -n art -o farm.mp4 > /dev/null && quatfarm render film.json --backend cpu -o local.mp4 > /dev/null 2>&1; }
expect "get makes a video of it" videos
expect "which equals a local one" cmp farm.mp4 local.mp4
forget film
within 20 "the CPU pool returns to zero again" pool_is_empty cpu
within 10 "and the GPU pool" pool_is_empty gpu

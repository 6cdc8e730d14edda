# shellcheck shell=bash
# Who can read an image, and what workers can do.

install_farm --set pools.gpu.maxReplicas=0
store_paper_1

user ada art view
user bob lab edit

rm paper-1.png
within 10 "a viewer of the namespace gets the picture" get paper-1 --kubeconfig ada.kubeconfig
expect "it is the stored one" cmp paper-1.png "$TB"/state/volumes/quatfarm-images/art/paper-1/*.png
expect "a viewer makes no render" is no kubectl auth can-i create juliarenders -n art --as ada
expect "an editor does" is yes kubectl auth can-i create juliarenders -n lab --as bob
expect "but writes no status" is no kubectl auth can-i patch juliarenders --subresource status -n lab --as bob
expect "a user of another namespace gets no picture" refused forbidden get paper-1 --kubeconfig bob.kubeconfig

path=renders/art/paper-1/$(status paper-1 .sceneHash).png
ticket="Quatfarm-Ticket: $(status paper-1 .download.ticket)"
expect "the ticket works for the viewer" is 200 by_proxy ada "$path" -H "$ticket"
expect "and not for the other user" is 403 by_proxy bob "$path" -H "$ticket"
expect "the stitcher gives nothing to the cluster's network" is 403 code "http://$(address stitcher):8080/$path"

set_ticket() { art patch juliarender paper-1 --subresource status --type merge -p "{\"status\": {\"download\": {\"ticket\": \"$1\"}}}" > /dev/null; }
set_ticket 00
get paper-1 2> stale.log &
getting=$!
within 10 "get waits while the ticket is of an old key" grep -q 'download key' stale.log
set_ticket "${ticket#* }"
expect "and goes on with the new one" wait $getting

operator_may() { kubectl auth can-i "$@" -n quatfarm --as system:serviceaccount:quatfarm:quatfarm-operator; }
expect "the operator may scale a pool" is yes operator_may patch deployment/quatfarm-worker-gpu
expect "and no other Deployment" is no operator_may patch deployment/quatfarm-stitcher
expect "and reads no Secret" is no operator_may get secrets
shown=$(art get juliarenders,events -o json && farm logs -l app.kubernetes.io/name=quatfarm --tail=-1 && leader_metrics)
for key in download-key farm-password worker-password; do
  expect "no status, event, log or metric shows $key" is 0 grep -cF "$(secret $key)" <<< "$shown"
done

nats=$(address nats)
password=$(secret worker-password)
# nats_answers CONNECT_FIELDS [LINES]: the server's error, or PONG if there is none.
nats_answers() {
  exec 3<> "/dev/tcp/$nats/4222"
  printf 'CONNECT {"verbose":false%s}\r\n%bPING\r\n' "$1" "${2:-}" >&3
  timeout 5 grep -am1 -E '^(-ERR|PONG)' <&3
}
worker=",\"user\":\"worker\",\"pass\":\"$password\""
publish() { nats_answers "$worker" "PUB $1 0\r\n\r\n"; }
subscribe() { nats_answers "$worker" "SUB $1 1\r\n"; }
job=0123456789abcdef
expect "NATS refuses a stranger" says 'Authorization Violation' nats_answers ''
expect "a worker may pull tiles" says PONG publish "\$JS.API.CONSUMER.MSG.NEXT.QUATFARM_TILES.$job"
expect "and hear its orders" says PONG subscribe quatfarm.orders.worker.a
for subject in "quatfarm.tiles.$job" quatfarm.reports.{progress,stitcher} quatfarm.orders.{worker.a,stitcher.a} quatfarm.turn \
  \$JS.API.STREAM.{PURGE,DELETE,MSG.GET}.QUATFARM_RESULTS \$JS.API.CONSUMER.{CREATE,DELETE,MSG.NEXT}.QUATFARM_RESULTS.a; do
  says 'Permissions Violation' publish "$subject" || fail "a worker may publish on $subject"
done
for subject in '>' quatfarm.{results,tiles,reports,orders.stitcher}.'*' quatfarm.inbox.{stitcher,dispatcher}.'>'; do
  says 'Permissions Violation' subscribe "$subject" || fail "a worker may subscribe to $subject"
done
pass "and can do no more"

certificate "$nats"
make_secret nats-tls --from-file=tls.{crt,key}
make_secret new-keys --from-literal={download-key,farm-password,worker-password}=another-secret-that-is-long-enough
before=$(pods app.kubernetes.io/name=quatfarm)
upgrade --set nats.tlsSecret=nats-tls --set existingSecret=new-keys --set pools.cpu.maxReplicas=0
within 60 "a new Secret replaces every pod" are_gone "$before"
rolled_out
within 20 "the old password is refused" says 'Authorization Violation' nats_answers "$worker"
expect "an earlier picture is still fetched" get paper-1
desktop=(timeout 120 quatfarm worker --backend cpu --nats "tls://$nats:4222" --nats-user worker --nats-password "another-secret-that-is-long-enough")
"${desktop[@]}" --name doubtful > doubtful.log 2>&1 &
within 20 "a desktop that does not know the CA stays out" grep -qi 'certificate' doubtful.log
"${desktop[@]}" --name desktop --nats-ca ca.crt > desktop.log 2>&1 &
render at-home
expect "one that does joins over TLS" get at-home
expect "and traces the picture" says ^desktop status at-home '.totals.byWorker[0].name'

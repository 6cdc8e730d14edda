# shellcheck shell=bash
# The packaged chart goes into a restricted namespace, and asks for no worker.

install_farm
expect "no pod or template offends the restricted level" is 0 grep -c PodSecurity install.log
expect "the notes give the next command" grep -q 'quatfarm get' install.log
for name in gpu cpu; do
  # The generation counts every change of the spec.
  within 10 "the $name pool was made at zero and never scaled" is '1 0' pool $name '"\(.metadata.generation) \(.spec.replicas)"'
done

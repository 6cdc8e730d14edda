# The defaults, but for the images and a short idle period.
image: {repository: localhost/quatfarm-test, tag: local, pullPolicy: Never}
nats:
  image: {repository: localhost/nats, tag: local, pullPolicy: Never}
poolDefaults: {idleSeconds: 3}

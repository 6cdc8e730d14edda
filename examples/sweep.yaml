# For `quatfarm sweep`: many samples and a small file, so that the time is in the rays.
apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata:
  name: sweep
spec:
  fractal:
    c: [-0.162, 0.163, 0.56, -0.599]
    iterations: 12
  camera:
    fov: 30
  image: {width: 1280, height: 1280, samples: 256}

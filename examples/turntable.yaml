# Eight seconds of a shell that turns once about the real axis. The film loops.
apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata:
  name: turntable
spec:
  fractal:
    c: [-0.3, 0.6, 0.35, 0.15]
    iterations: 9
  camera:
    position: [1.3, 0, 4.4]
    up: [1, 0, 0]
    fov: 39
  image: {width: 1080, height: 1080, samples: 16}
  material:
    palette: {name: verdigris, scale: 1.45, offset: 0}
    ambient: 0.3
    specular: 1
    shininess: 70
  lights:
    - {position: [6, 5, 6], radius: 1.5, color: [1, 0.93, 0.82], intensity: 1.3}
    - {position: [1, -7, -2], color: [0.55, 0.8, 1], intensity: 1}
  shading:
    occlusion: {}
    exposure: 0.5
    toneCurve: filmic
    background: [0.05, 0.04, 0.032]
    gradient: {to: [0.007, 0.006, 0.006], shape: radial}
  animation: {frames: 240, turntable: 1}

apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata: {name: rabbit}
spec:
  fractal: {c: [-0.123, 0.745, 0, 0], iterations: 30, cuts: [{normal: [0, 0.3, 1], offset: 0.05}]}
  camera: {position: [0.8, 0.6, 3.6], fov: 38}
  image: {width: 1920, height: 1080, samples: 8, region: {left: 600, top: 300, width: 480, height: 320}}
  material: {ambient: 0.3, palette: {name: lagoon, trap: axis}}
  shading: {occlusion: {}, exposure: 0.3}

apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata: {name: cubic}
spec:
  fractal: {c: [0.4, 0.35, 0.45, -0.2], power: 3, iterations: 7, slice: 0.1}
  camera: {position: [-1.5, 2, 3.2], fov: 36, aperture: 0.04}
  image: {width: 1500, height: 1500, samples: 32, region: {left: 300, top: 600, width: 400, height: 240}}
  material: {ambient: 0.2, specular: 1, palette: {name: verdigris}}
  lights: [{position: [5, 6, 4], radius: 2}]
  shading: {occlusion: {}, toneCurve: soft, background: [0.3, 0.32, 0.35]}

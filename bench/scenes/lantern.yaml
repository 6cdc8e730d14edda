apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata: {name: lantern}
spec:
  fractal: {c: [-0.125, -0.256, 0.847, 0.0895], iterations: 11, rotation: [0, 15, 30]}
  camera: {position: [2.2, 1.4, 3.1], fov: 34}
  image: {width: 1600, height: 1200, samples: 24, region: {left: 400, top: 400, width: 400, height: 240}}
  material: {ambient: 0.25, palette: {name: orchid, trap: plane}}
  lights: [{position: [-3, 6, 6], radius: 1.2}, {position: [6, 1, -2], intensity: 0.6}]
  shading: {occlusion: {}, toneCurve: filmic, gradient: {to: [0.05, 0.04, 0.08]}}

# Half of the solid is cut away. The face shows the ordinary Julia set of c.
apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata:
  name: cut-away
spec:
  fractal:
    c: [0.285, 0.013, 0, 0]
    iterations: 56
    cuts:
      - {normal: [0, 0, 1]}
  camera:
    position: [2.7, -1.1, 2.5]
    lookAt: [0, 0, -0.31]
    up: [0, 0, 1]
    fov: 29.5
  image: {width: 2400, height: 1800, samples: 32}
  material:
    palette: {name: porcelain, trap: origin, scale: 1.35, offset: 0.02}
    ambient: 0.35
    specular: 0.25
    shininess: 60
  lights:
    - {position: [4, 6, 7], radius: 1.5, color: [1, 0.95, 0.86], intensity: 1.1}
    - {position: [5, -6, 0], radius: 1.5, color: [0.7, 0.8, 1], intensity: 0.8}
  shading:
    occlusion: {reach: 0.2}
    toneCurve: soft
    background: [0.035, 0.04, 0.055]
    gradient: {to: [0.004, 0.005, 0.01], shape: radial}

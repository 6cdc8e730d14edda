# Ten seconds in which c wanders, the slice turns in four dimensions, and both come home.
apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata:
  name: morph
spec:
  fractal:
    c: [-0.05, 0.85, 0.3, 0.1]
    iterations: 8
    slice: 0.15
  camera:
    position: [1.3, 1.7, 3.9]
    fov: 38
  image: {width: 1080, height: 1080, samples: 16}
  material:
    palette: {name: orchid, scale: 1.3, offset: 0.1}
    ambient: 0.35
    specular: 0.9
    shininess: 70
  lights:
    - {position: [-4, 7, 5], radius: 1.5, color: [1, 0.93, 0.85], intensity: 1.25}
    - {position: [7, 0, -2], color: [0.5, 0.7, 1], intensity: 1}
  shading:
    occlusion: {}
    exposure: 0.5
    toneCurve: filmic
    background: [0.035, 0.028, 0.06]
    gradient: {to: [0.005, 0.004, 0.012], shape: radial}
  animation:
    frames: 300
    interpolation: smooth
    keyframes:
      - {frame: 75, fractal: {c: [-0.2, 0.8, 0, 0], slice: 0, rotation: [35, 0, 25]}}
      - {frame: 150, fractal: {c: [-0.55, 0.45, 0.5, 0], rotation: [0, 20, 15]}}
      - {frame: 225, fractal: {c: [-0.3, 0.2, 0.6, -0.5], rotation: [0, 0, 10]}}
      - {frame: 299, fractal: {c: [-0.05, 0.85, 0.3, 0.1], slice: 0.15, rotation: [0, 0, 0]}}

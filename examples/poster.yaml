# A print of 60 x 90 cm at 300 dpi, in 16 bits. Proof a part of it first with image.region.
apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata:
  name: poster
spec:
  fractal:
    c: [-0.125, -0.256, 0.847, 0.0895]
    iterations: 9
  camera:
    position: [1.1, 1.3, 4.2]
    lookAt: [-0.03, 0, 0]
    up: [1, 0.42, 0]
    fov: 42
  image: {width: 7087, height: 10630, samples: 16, bitDepth: 16, dpi: 300}
  material:
    palette: {name: ember, scale: 1.45, offset: 0.02}
    ambient: 0.5
    specular: 0.9
    shininess: 80
  lights:
    - {position: [6, 6, 5], radius: 2, color: [1, 0.96, 0.9], intensity: 1.25}
    - {position: [-1, -6, 4], radius: 2, color: [0.8, 0.85, 1], intensity: 0.4}
  shading:
    occlusion: {reach: 0.1}
    toneCurve: soft
    background: [1.3, 1.02, 0.75]
    gradient: {to: [0.62, 0.52, 0.41], shape: radial}

# Polished gold on a dark, glossy floor, under a photographer's soft boxes.
apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata:
  name: gold
spec:
  fractal:
    c: [-0.162, 0.163, 0.56, -0.599]
    iterations: 9
  camera: {position: [3.1, 0.75, 3.9], lookAt: [0, -0.2, 0], fov: 30}
  image: {width: 2400, height: 1500, samples: 256}
  material: {preset: gold, roughness: 0.13}
  shading:
    model: physical
    bounces: 8
    sky: {name: studio, intensity: 1.3, rotation: 30}
    floor: {color: [0.02, 0.02, 0.024], roughness: 0.2, specular: 0.8}
    toneCurve: filmic
    background: [0.03, 0.03, 0.036]
    gradient: {to: [0.002, 0.002, 0.003], shape: radial}

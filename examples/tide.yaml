# A close view through a lens: the lagoon palette, occlusion, and a warm light against a cold one.
apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata:
  name: tide
spec:
  fractal:
    c: [-0.2, 0.8, 0, 0]
    iterations: 9
  camera:
    position: [1.15, 1.05, 2.75]
    lookAt: [0.09, -0.03, 0.1]
    up: [0.7, 1, 0]
    fov: 37
    aperture: 0.022
    focus: 2.6
  image: {width: 3840, height: 2160, samples: 192}
  material:
    palette: {name: lagoon, scale: 1.5, offset: 0.08}
    ambient: 0.3
    specular: 1.1
    shininess: 90
  lights:
    - {position: [-3, 7, 5], radius: 1.5, color: [1, 0.92, 0.8], intensity: 1.35}
    - {position: [7, 0, -2], radius: 1, color: [0.45, 0.75, 1], intensity: 1.1}
    - {position: [-2, -6, 3], color: [1, 0.45, 0.25], intensity: 0.3}
  shading:
    occlusion: {reach: 0.2}
    exposure: 0.45
    toneCurve: filmic
    background: [0.018, 0.04, 0.06]
    gradient: {to: [0.003, 0.006, 0.013], shape: radial}

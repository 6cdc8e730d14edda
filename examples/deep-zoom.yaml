# A spiral about 1e-9 across on the face of a cut, traced in 64 bits. It reaches the size of the set at iteration 29.
apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata:
  name: deep-zoom
spec:
  fractal:
    c: [-0.8, 0.156, 0, 0]
    iterations: 99
    cuts:
      - {normal: [0, 0, 1]}
  camera:
    position: [1.061735494505, 0.192413738242, 1.85e-9]
    lookAt: [1.061735493618, 0.192413737431, 0]
    up: [0, 0, 1]
    fov: 30
    aperture: 1.2e-11
  image: {width: 2400, height: 1800, samples: 16}
  material:
    palette:
      trap: origin
      firstIteration: 29
      scale: 2
      stops:
        - {at: 0, color: [0.3, 0.07, 0.01]}
        - {at: 0.2, color: [0.9, 0.48, 0.09]}
        - {at: 0.42, color: [1, 0.88, 0.6]}
        - {at: 0.5, color: [0.04, 0.2, 0.25]}
        - {at: 1, color: [0.006, 0.03, 0.06]}
    ambient: 0.35
    specular: 0.3
  lights:
    - {position: [3, -0.8, 3.9], radius: 0.8, color: [1, 0.93, 0.82]}
    - {position: [-0.3, 4.4, 2.4], color: [0.5, 0.7, 1], intensity: 0.4}
  shading:
    occlusion: {reach: 0.3}
    exposure: 0.4
    toneCurve: filmic

# Chrome on a wet plain, with the sun low behind it.
apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata:
  name: dusk
spec:
  fractal:
    c: [-0.2, 0.8, 0, 0]
    iterations: 7
  camera: {position: [-0.8, -0.7, 4.6], lookAt: [0, -0.2, 0], fov: 42}
  image: {width: 2400, height: 1500, samples: 256}
  material: {preset: chrome}
  shading:
    model: physical
    bounces: 6
    sky: {name: sunset, rotation: -86, visible: true}
    floor: {color: [0.02, 0.02, 0.025], roughness: 0.12, specular: 1}
    toneCurve: filmic

# A glazed cubic set that casts its shadow on pure white, ready for a page.
apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata:
  name: paper-white
spec:
  fractal:
    c: [0.42, 0.6, 0.2, 0]
    power: 3
    iterations: 7
  camera: {position: [1.8, 1.6, 4.6], lookAt: [0, -0.1, 0], fov: 34}
  image: {width: 2400, height: 1500, samples: 256}
  material:
    preset: porcelain
    palette: {name: lagoon}
  shading:
    model: physical
    sky: {name: studio, intensity: 1.4}
    floor: {shadowsOnly: true}
    background: [1, 1, 1]

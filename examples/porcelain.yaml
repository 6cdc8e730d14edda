# Blue and white porcelain, cut open. A palette paints the orbits, under a clear glaze.
apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata:
  name: porcelain
spec:
  fractal:
    c: [0.285, 0.013, 0, 0]
    iterations: 24
    cuts:
      - {normal: [0, 0, 1], material: {roughness: 0.6}}
  camera: {position: [3.6, -1.7, 2.1], lookAt: [0.05, 0, -0.4], up: [0, 0, 1], fov: 27}
  image: {width: 2400, height: 1500, samples: 256}
  material:
    preset: porcelain
    palette: {name: porcelain, trap: origin, scale: 1.35, offset: 0.02}
  shading:
    model: physical
    bounces: 6
    sky: {name: studio, intensity: 1.3, rotation: 40}
    floor: {normal: [0, 0, 1], color: [0.012, 0.02, 0.045], roughness: 0.2}
    toneCurve: soft

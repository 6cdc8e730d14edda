# A picture of a quaternion Julia set. Only fractal.c is required, and the rest has defaults.
#
#   quatfarm studio first.yaml     edit it in a browser
#   quatfarm render first.yaml     render it on this machine
#   quatfarm submit first.yaml     render it on a farm, and then: quatfarm get first
apiVersion: quatfarm.dev/v1alpha1
kind: JuliaRender
metadata:
  name: first
spec:
  fractal:
    c: [-0.2, 0.6, 0.2, 0.2]  # The shape. A change of 0.05 already shows.
    iterations: 10  # More gives a thinner solid with finer detail.
    # cuts: [{normal: [0, 0, 1]}]  # Takes away the near half, and shows the inside.
  camera:
    position: [1.6, 1.2, 3.9]  # The solid lies within 2 of the origin.
    fov: 35  # In degrees, from top to bottom.
  image: {width: 2400, height: 1600, samples: 16}
  material:
    palette: {name: lagoon, scale: 1.4}  # Or ember, orchid, porcelain or verdigris.
    ambient: 0.3
  lights:  # Colours are linear red, green and blue. A radius softens the shadows.
    - {position: [-3, 5, 9], radius: 1.2, color: [1, 0.93, 0.82], intensity: 1.3, followsCamera: true}
    - {position: [8, 0, -1], color: [0.5, 0.75, 1], followsCamera: true}
  shading:
    occlusion: {}  # Darkens folds and hollows.
    exposure: 0.4
    toneCurve: filmic
    background: [0.018, 0.03, 0.045]
    gradient: {to: [0.003, 0.005, 0.009], shape: radial}
  # animation: {frames: 120, turntable: 1}  # Makes it a film.

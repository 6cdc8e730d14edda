// What the schema cannot tell of its fields. One that is not named here still gets a control.

/** @import { Json } from './api.js' */

/** Of each group, those that are used most, in order. The others wait under More. @type {Record<string, string[]>} */
export const COMMON = {
  spec: ['fractal', 'camera', 'material', 'lights', 'shading', 'image', 'animation', 'scheduling'],
  fractal: ['c', 'iterations', 'slice', 'rotation', 'cuts'],
  camera: ['fov', 'aperture', 'focus'],
  orbit: ['azimuth', 'elevation', 'distance', 'roll'],
  material: ['color', 'palette', 'preset', 'roughness', 'metallic', 'ambient', 'specular'],
  palette: ['name', 'trap', 'scale', 'offset'],
  lights: ['color', 'intensity', 'radius', 'followsCamera'],
  shading: ['model', 'exposure', 'toneCurve', 'background', 'gradient', 'occlusion', 'sky', 'floor'],
  sky: ['name', 'intensity', 'rotation', 'visible'],
  floor: ['color', 'roughness'],
  image: ['width', 'height', 'samples', 'format'],
  region: ['left', 'top', 'width', 'height'],
  animation: ['frames', 'interpolation', 'loop', 'turntable', 'shutter', 'fps'],
};

/** @type {Record<string, string>} */
export const LABELS = {
  fractal: 'Shape',
  c: 'c',
  fov: 'Field of view',
  fps: 'Frame rate',
  dpi: 'Dots per inch',
  animation: 'Film',
  color: 'Colour',
  activeDeadlineSeconds: 'Deadline, seconds',
  ttlSecondsAfterFinished: 'Delete after, seconds',
};

/**
 * A slider's ends, where the schema's are too far apart. Any number can still be typed.
 * @type {Record<string, [number, number, 'by factors'?]>}
 */
export const RANGES = {
  c: [-1.2, 1.2],
  iterations: [1, 1000, 'by factors'],
  slice: [-1.5, 1.5],
  rotation: [-180, 180],
  offset: [-1, 1],
  fov: [1, 120, 'by factors'],
  aperture: [0, 0.2],
  focus: [0, 10],
  azimuth: [-180, 180],
  elevation: [-90, 90],
  roll: [-180, 180],
  distance: [0.01, 20, 'by factors'],
  ambient: [0, 1],
  diffuse: [0, 1.5],
  specular: [0, 2],
  shininess: [1, 500, 'by factors'],
  'palette.scale': [0.1, 20, 'by factors'],
  'palette.offset': [0, 2],
  firstIteration: [0, 100],
  intensity: [0, 4],
  radius: [0, 5],
  'floor.radius': [0, 20],
  'floor.height': [-2, 2],
  exposure: [-4, 4],
  samples: [1, 4096, 'by factors'],
  noise: [0, 8],
  'image.width': [64, 32768, 'by factors'],
  'image.height': [64, 32768, 'by factors'],
  frames: [2, 2000, 'by factors'],
  turntable: [-4, 4],
  fps: [1, 120],
};

/** @type {Record<string, Json[]>} */
export const CHOICES = { backend: ['Any', 'GPU', 'CPU'], power: [2, 3] };

/** What a new group, or a new entry of a list, starts with. @type {Record<string, (values: Json) => Json>} */
export const FIRST_VALUES = {
  cuts: () => ({ normal: [0, 0, 1] }),
  stops: ({ material }) => ({ at: material.palette?.stops.length ? 1 : 0, color: [0.8, 0.8, 0.8] }),
  lights: () => ({ position: [-5, 3, 6], intensity: 0.5, followsCamera: true }),
  gradient: () => ({ to: [0.02, 0.03, 0.05] }),
  sky: () => ({ name: 'studio' }),
  region: ({ image }) => ({
    left: image.width >> 2,
    top: image.height >> 2,
    width: (image.width + 1) >> 1,
    height: (image.height + 1) >> 1,
  }),
  animation: () => ({ frames: 120, interpolation: 'flight' }),
};

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: juliarenders.quatfarm.dev
spec:
  group: quatfarm.dev
  names:
    kind: JuliaRender
    plural: juliarenders
    shortNames:
    - jr
    singular: juliarender
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.progress
      name: Progress
      type: string
    - jsonPath: .status.workers
      name: Workers
      type: integer
    - jsonPath: .status.duration
      name: Duration
      type: string
    - jsonPath: .status.conditions[?(@.type=="Complete")].reason
      name: Reason
      type: string
    - jsonPath: .status.framesDone
      name: Frames
      type: string
    - jsonPath: .status.timeLeft
      name: Left
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.output
      name: Output
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A picture of a quaternion Julia set, which the farm renders into its store.
        properties:
          spec:
            description: What to render, and how to schedule it. Only fractal.c is required.
            properties:
              activeDeadlineSeconds:
                description: >-
                  Fails the render this many seconds after it starts. Suspending it resets the
                  clock, as on a Job.
                format: int32
                maximum: 2147483647.0
                minimum: 1.0
                nullable: true
                type: integer
              animation:
                description: Makes a film of the scene, as numbered frames.
                nullable: true
                properties:
                  fps:
                    default: 30.0
                    description: Frames a second, in a video. It is not part of the hash.
                    format: double
                    maximum: 240.0
                    minimum: 1.0
                    type: number
                  frames:
                    description: How many frames the film has, 1 to 100000. They are counted from 0.
                    format: int32
                    maximum: 100000.0
                    minimum: 1.0
                    type: integer
                  interpolation:
                    default: linear
                    description: |-
                      linear, smooth or flight. smooth is a curve through the keyframes that starts and ends at rest and
                      never overshoots. flight is for a moving camera, which it turns along arcs and zooms by even factors.
                    enum:
                    - linear
                    - smooth
                    - flight
                    type: string
                  keyframes:
                    default: []
                    description: |-
                      Values at chosen frames. A value moves between the keyframes that give it, starts from the
                      scene's own unless frame 0 gives it, and stays after the last.
                    items:
                      description: >-
                        A frame's number, and any continuous values of the scene, or
                        fractal.iterations. Lists of lights and the like go by position.
                      properties:
                        camera:
                          description: Where the picture is taken from.
                          properties:
                            aperture:
                              description: The radius of the lens, which blurs what is out of focus. 0 is a pinhole.
                              maximum: 1000000000000.0
                              minimum: 0.0
                              type: number
                            focus:
                              description: The distance along the view that is sharp. 0 focuses on lookAt.
                              maximum: 1000000000000.0
                              minimum: 0.0
                              type: number
                            fov:
                              description: The vertical field of view in degrees, above 0 and below 180.
                              exclusiveMaximum: true
                              exclusiveMinimum: true
                              maximum: 180.0
                              minimum: 0.0
                              type: number
                            lookAt:
                              description: The point in the middle of the picture, as [x, y, z].
                              items:
                                maximum: 1000000000000.0
                                minimum: -1000000000000.0
                                type: number
                              maxItems: 6
                              minItems: 3
                              type: array
                              x-kubernetes-validations:
                              - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                rule: size(self) <= 3
                            orbit:
                              description: >-
                                Places the camera by angles and a distance from lookAt, in place of position.
                                up is then its axis.
                              properties:
                                azimuth:
                                  description: >-
                                    Degrees around up, anticlockwise from above. With the default up, 0 is on the z
                                    axis and 90 on the x axis.
                                  maximum: 360000.0
                                  minimum: -360000.0
                                  type: number
                                distance:
                                  description: How far the camera is from lookAt, above 0.
                                  exclusiveMinimum: true
                                  maximum: 1000000000000.0
                                  minimum: 0.0
                                  type: number
                                elevation:
                                  description: Degrees above the level of lookAt. 90 looks straight down.
                                  maximum: 360000.0
                                  minimum: -360000.0
                                  type: number
                                roll:
                                  description: Degrees by which the camera leans to the left.
                                  maximum: 360000.0
                                  minimum: -360000.0
                                  type: number
                              type: object
                            position:
                              description: Where the camera stands, as [x, y, z]. The solid lies within 2 of the origin.
                              items:
                                maximum: 1000000000000.0
                                minimum: -1000000000000.0
                                type: number
                              maxItems: 6
                              minItems: 3
                              type: array
                              x-kubernetes-validations:
                              - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                rule: size(self) <= 3
                            up:
                              description: >-
                                The direction that is up in the picture, as [x, y, z]. It must not run along
                                the view.
                              items:
                                maximum: 1000000000000.0
                                minimum: -1000000000000.0
                                type: number
                              maxItems: 6
                              minItems: 3
                              type: array
                              x-kubernetes-validations:
                              - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                rule: size(self) <= 3
                          type: object
                        fractal:
                          description: The quaternion Julia set to draw.
                          properties:
                            c:
                              description: "The constant in z^2 + c: four numbers, the real part first. Its length is at most 2."
                              items:
                                maximum: 2.0
                                minimum: -2.0
                                type: number
                              maxItems: 8
                              minItems: 4
                              type: array
                              x-kubernetes-validations:
                              - message: "needs 4 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                rule: size(self) <= 4
                            cuts:
                              description: >-
                                Up to 4 planes. Each removes all that lies on one side of it, and shows the
                                inside.
                              items:
                                properties:
                                  material:
                                    description: The face's own surface, in the physical model. What is unset is as on the solid.
                                    properties:
                                      coat:
                                        description: As material.coat.
                                        maximum: 1.0
                                        minimum: 0.0
                                        type: number
                                      color:
                                        description: The base colour in linear [red, green, blue], each 0 to 1.
                                        items:
                                          maximum: 1.0
                                          minimum: 0.0
                                          type: number
                                        maxItems: 6
                                        minItems: 3
                                        type: array
                                        x-kubernetes-validations:
                                        - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                          rule: size(self) <= 3
                                      metallic:
                                        description: As material.metallic.
                                        maximum: 1.0
                                        minimum: 0.0
                                        type: number
                                      roughness:
                                        description: As material.roughness.
                                        maximum: 1.0
                                        minimum: 0.0
                                        type: number
                                      specular:
                                        description: As material.specular. 0 is purely matte.
                                        maximum: 12.5
                                        minimum: 0.0
                                        type: number
                                    type: object
                                  normal:
                                    description: Points to the side that is removed, as [x, y, z]. Its length does not matter.
                                    items:
                                      maximum: 1000000000000.0
                                      minimum: -1000000000000.0
                                      type: number
                                    maxItems: 6
                                    minItems: 3
                                    type: array
                                    x-kubernetes-validations:
                                    - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                      rule: size(self) <= 3
                                  offset:
                                    description: >-
                                      How far the plane is from the origin, along the normal. From 2 on it removes
                                      nothing.
                                    maximum: 100.0
                                    minimum: -100.0
                                    type: number
                                type: object
                              maxItems: 4
                              type: array
                            iterations:
                              description: >-
                                How often z^2 + c is applied, 1 to 1000. More gives a thinner solid with finer
                                detail.
                              format: int32
                              maximum: 1000.0
                              minimum: 1.0
                              type: integer
                            rotation:
                              description: "Turns the slice in four dimensions: the degrees by which x, then y, then z turn towards the fourth axis."
                              items:
                                maximum: 36000.0
                                minimum: -36000.0
                                type: number
                              maxItems: 6
                              minItems: 3
                              type: array
                              x-kubernetes-validations:
                              - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                rule: size(self) <= 3
                            slice:
                              description: >-
                                The fourth coordinate, at which the set is cut to give a solid. Past -2 and 2
                                there is nothing.
                              maximum: 100.0
                              minimum: -100.0
                              type: number
                          type: object
                        frame:
                          description: The frame that has these values.
                          maximum: 99999.0
                          minimum: 0.0
                          type: integer
                        lights:
                          description: |-
                            Up to 8 lights, which do not fade with distance. The default is one white light, or none under a
                            sky that is not uniform.
                          items:
                            properties:
                              color:
                                description: The light's colour in linear [red, green, blue], each usually 0 to 1.
                                items:
                                  maximum: 1000000.0
                                  minimum: 0.0
                                  type: number
                                maxItems: 6
                                minItems: 3
                                type: array
                                x-kubernetes-validations:
                                - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                  rule: size(self) <= 3
                              intensity:
                                description: A factor on the light's colour.
                                maximum: 1000000.0
                                minimum: 0.0
                                type: number
                              position:
                                description: Where the light stands, as [x, y, z].
                                items:
                                  maximum: 1000000000000.0
                                  minimum: -1000000000000.0
                                  type: number
                                maxItems: 6
                                minItems: 3
                                type: array
                                x-kubernetes-validations:
                                - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                  rule: size(self) <= 3
                              radius:
                                description: The light's size, which softens its shadows. 0 is a point.
                                maximum: 1000000000000.0
                                minimum: 0.0
                                type: number
                            type: object
                          maxItems: 8
                          type: array
                        material:
                          description: The solid's surface.
                          properties:
                            ambient:
                              description: The share of the colour that shows without any light. Phong's model only.
                              maximum: 1000000.0
                              minimum: 0.0
                              type: number
                            coat:
                              description: The strength of a smooth, clear layer on top, such as a glaze. Unset, it is 0.
                              maximum: 1.0
                              minimum: 0.0
                              type: number
                            color:
                              description: The surface's colour in linear [red, green, blue], each usually 0 to 1.
                              items:
                                maximum: 1000000.0
                                minimum: 0.0
                                type: number
                              maxItems: 6
                              minItems: 3
                              type: array
                              x-kubernetes-validations:
                              - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                rule: size(self) <= 3
                            diffuse:
                              description: The strength of matte reflection. Phong's model only.
                              maximum: 1000000.0
                              minimum: 0.0
                              type: number
                            metallic:
                              description: 1 is a metal, which reflects in its own colour. Unset, it is 0.
                              maximum: 1.0
                              minimum: 0.0
                              type: number
                            palette:
                              description: Colours each point by how near its orbit comes to a trap, in place of color.
                              properties:
                                offset:
                                  description: Shifts the colours along the palette. A change of 2 is one whole cycle.
                                  maximum: 1000.0
                                  minimum: -1000.0
                                  type: number
                                scale:
                                  description: |-
                                    A point's place in the palette is offset + scale times its orbit's least distance from the
                                    trap. Past 0 and 1 the palette repeats, mirrored.
                                  maximum: 1000.0
                                  minimum: -1000.0
                                  type: number
                                stops:
                                  description: Up to 16 colours of your own, in order of their place.
                                  items:
                                    properties:
                                      at:
                                        description: The place in the palette, 0 to 1.
                                        maximum: 1.0
                                        minimum: 0.0
                                        type: number
                                      color:
                                        description: The colour there, in linear [red, green, blue], each usually 0 to 1.
                                        items:
                                          maximum: 1000000.0
                                          minimum: 0.0
                                          type: number
                                        maxItems: 6
                                        minItems: 3
                                        type: array
                                        x-kubernetes-validations:
                                        - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                          rule: size(self) <= 3
                                    type: object
                                  maxItems: 16
                                  type: array
                              type: object
                            roughness:
                              description: From a mirror at 0 to dull at 1. Unset, it is 0.5.
                              maximum: 1.0
                              minimum: 0.0
                              type: number
                            shininess:
                              description: The Phong exponent, above 0. More gives smaller highlights. Phong's model only.
                              exclusiveMinimum: true
                              maximum: 1000000.0
                              minimum: 0.0
                              type: number
                            specular:
                              description: |-
                                The strength of highlights. In the physical model a non-metal reflects 0.08 times this head-on,
                                and at 0 it is purely matte.
                              maximum: 1000000.0
                              minimum: 0.0
                              type: number
                          type: object
                        shading:
                          description: The model of light, the sky, the floor, the background and exposure.
                          properties:
                            background:
                              description: The colour where no ray hits, in linear [red, green, blue], each usually 0 to 1.
                              items:
                                maximum: 1000000.0
                                minimum: 0.0
                                type: number
                              maxItems: 6
                              minItems: 3
                              type: array
                              x-kubernetes-validations:
                              - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                rule: size(self) <= 3
                            exposure:
                              description: "Brightens the whole picture, in stops: 1 doubles the light and -1 halves it."
                              maximum: 20.0
                              minimum: -20.0
                              type: number
                            floor:
                              description: >-
                                A plane under the solid, in the physical model. It is grey and slightly glossy
                                unless you say otherwise.
                              properties:
                                coat:
                                  description: As material.coat.
                                  maximum: 1.0
                                  minimum: 0.0
                                  type: number
                                color:
                                  description: The base colour in linear [red, green, blue], each 0 to 1.
                                  items:
                                    maximum: 1.0
                                    minimum: 0.0
                                    type: number
                                  maxItems: 6
                                  minItems: 3
                                  type: array
                                  x-kubernetes-validations:
                                  - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                    rule: size(self) <= 3
                                height:
                                  description: >-
                                    How far the floor is from the origin, along its normal. Unset, the solid rests
                                    on it.
                                  maximum: 1000.0
                                  minimum: -1000.0
                                  type: number
                                metallic:
                                  description: As material.metallic.
                                  maximum: 1.0
                                  minimum: 0.0
                                  type: number
                                normal:
                                  description: The direction that is up from the floor, as [x, y, z]. Unset, it is [0, 1, 0].
                                  items:
                                    maximum: 1000000000000.0
                                    minimum: -1000000000000.0
                                    type: number
                                  maxItems: 6
                                  minItems: 3
                                  type: array
                                  x-kubernetes-validations:
                                  - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                    rule: size(self) <= 3
                                radius:
                                  description: |-
                                    The camera sees the floor fade into the background over this distance from the solid. 0 is
                                    endless. Unset, it is 7 under a sky with a shape that does not show, and otherwise endless.
                                  maximum: 1000000.0
                                  minimum: 0.0
                                  type: number
                                roughness:
                                  description: As material.roughness.
                                  maximum: 1.0
                                  minimum: 0.0
                                  type: number
                                specular:
                                  description: As material.specular. 0 is purely matte.
                                  maximum: 12.5
                                  minimum: 0.0
                                  type: number
                              type: object
                            gradient:
                              description: Fades the background into a second colour.
                              properties:
                                to:
                                  description: The second colour, in linear [red, green, blue], each usually 0 to 1.
                                  items:
                                    maximum: 1000000.0
                                    minimum: 0.0
                                    type: number
                                  maxItems: 6
                                  minItems: 3
                                  type: array
                                  x-kubernetes-validations:
                                  - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                    rule: size(self) <= 3
                              type: object
                            occlusion:
                              description: Ambient occlusion, which darkens folds and hollows. Phong's model only.
                              properties:
                                reach:
                                  description: >-
                                    How far away the solid still darkens a point, as a share of the picture's
                                    height there.
                                  maximum: 1.0
                                  minimum: 0.001
                                  type: number
                                strength:
                                  description: The share of its light that a wholly enclosed point loses, 0 to 1.
                                  maximum: 1.0
                                  minimum: 0.0
                                  type: number
                              type: object
                            sky:
                              description: Light from all around, in the physical model. Unset, there is none.
                              properties:
                                color:
                                  description: A uniform sky's light in linear [red, green, blue], and a tint on any other.
                                  items:
                                    maximum: 1000000.0
                                    minimum: 0.0
                                    type: number
                                  maxItems: 6
                                  minItems: 3
                                  type: array
                                  x-kubernetes-validations:
                                  - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                    rule: size(self) <= 3
                                intensity:
                                  description: A factor on its light.
                                  maximum: 1000000.0
                                  minimum: 0.0
                                  type: number
                                rotation:
                                  description: The degrees by which it is turned about its up, anticlockwise from above.
                                  maximum: 36000.0
                                  minimum: -36000.0
                                  type: number
                                up:
                                  description: >-
                                    The direction of its zenith, as [x, y, z]. Unset, it is the floor's normal, or
                                    else [0, 1, 0].
                                  items:
                                    maximum: 1000000000000.0
                                    minimum: -1000000000000.0
                                    type: number
                                  maxItems: 6
                                  minItems: 3
                                  type: array
                                  x-kubernetes-validations:
                                  - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                    rule: size(self) <= 3
                              type: object
                          type: object
                      required:
                      - frame
                      type: object
                    maxItems: 1000
                    type: array
                  loop:
                    default: false
                    description: >-
                      Every keyed value goes on to where it began, so that frame 0 follows the last
                      without a stop.
                    type: boolean
                  range:
                    description: >-
                      The first and last frame to render, as [first, last]. Unset means all. It is
                      not part of the hash.
                    items:
                      format: int32
                      maximum: 99999.0
                      minimum: 0.0
                      type: integer
                    maxItems: 4
                    minItems: 2
                    nullable: true
                    type: array
                    x-kubernetes-validations:
                    - message: "needs 2 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                      rule: size(self) <= 2
                  shutter:
                    default: 0.0
                    description: |-
                      The share of the time between two frames for which the shutter is open, which blurs what moves.
                      A film camera's is 0.5.
                    format: double
                    maximum: 1.0
                    minimum: 0.0
                    type: number
                  turntable:
                    default: 0
                    description: |-
                      Whole turns of the solid about the camera's up through lookAt, so that the film loops.
                      A negative number turns the other way.
                    format: int32
                    maximum: 1000.0
                    minimum: -1000.0
                    type: integer
                required:
                - frames
                type: object
              camera:
                default:
                  aperture: 0.0
                  focus: 0.0
                  fov: 45.0
                  lookAt:
                  - 0.0
                  - 0.0
                  - 0.0
                  position:
                  - 0.0
                  - 0.0
                  - 4.0
                  up:
                  - 0.0
                  - 1.0
                  - 0.0
                description: Where the picture is taken from.
                properties:
                  aperture:
                    default: 0.0
                    description: The radius of the lens, which blurs what is out of focus. 0 is a pinhole.
                    format: double
                    maximum: 1000000000000.0
                    minimum: 0.0
                    type: number
                  focus:
                    default: 0.0
                    description: The distance along the view that is sharp. 0 focuses on lookAt.
                    format: double
                    maximum: 1000000000000.0
                    minimum: 0.0
                    type: number
                  fov:
                    default: 45.0
                    description: The vertical field of view in degrees, above 0 and below 180.
                    exclusiveMaximum: true
                    exclusiveMinimum: true
                    format: double
                    maximum: 180.0
                    minimum: 0.0
                    type: number
                  lookAt:
                    default:
                    - 0.0
                    - 0.0
                    - 0.0
                    description: The point in the middle of the picture, as [x, y, z].
                    items:
                      format: double
                      maximum: 1000000000000.0
                      minimum: -1000000000000.0
                      type: number
                    maxItems: 6
                    minItems: 3
                    type: array
                    x-kubernetes-validations:
                    - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                      rule: size(self) <= 3
                  orbit:
                    description: >-
                      Places the camera by angles and a distance from lookAt, in place of position.
                      up is then its axis.
                    nullable: true
                    properties:
                      azimuth:
                        default: 0.0
                        description: >-
                          Degrees around up, anticlockwise from above. With the default up, 0 is on the z
                          axis and 90 on the x axis.
                        format: double
                        maximum: 360000.0
                        minimum: -360000.0
                        type: number
                      distance:
                        default: 4.0
                        description: How far the camera is from lookAt, above 0.
                        exclusiveMinimum: true
                        format: double
                        maximum: 1000000000000.0
                        minimum: 0.0
                        type: number
                      elevation:
                        default: 0.0
                        description: Degrees above the level of lookAt. 90 looks straight down.
                        format: double
                        maximum: 360000.0
                        minimum: -360000.0
                        type: number
                      roll:
                        default: 0.0
                        description: Degrees by which the camera leans to the left.
                        format: double
                        maximum: 360000.0
                        minimum: -360000.0
                        type: number
                    type: object
                  position:
                    default:
                    - 0.0
                    - 0.0
                    - 4.0
                    description: Where the camera stands, as [x, y, z]. The solid lies within 2 of the origin.
                    items:
                      format: double
                      maximum: 1000000000000.0
                      minimum: -1000000000000.0
                      type: number
                    maxItems: 6
                    minItems: 3
                    type: array
                    x-kubernetes-validations:
                    - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                      rule: size(self) <= 3
                  up:
                    default:
                    - 0.0
                    - 1.0
                    - 0.0
                    description: >-
                      The direction that is up in the picture, as [x, y, z]. It must not run along
                      the view.
                    items:
                      format: double
                      maximum: 1000000000000.0
                      minimum: -1000000000000.0
                      type: number
                    maxItems: 6
                    minItems: 3
                    type: array
                    x-kubernetes-validations:
                    - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                      rule: size(self) <= 3
                type: object
                x-kubernetes-validations:
                - message: "lookAt must differ from position: the camera stands on its target"
                  rule: >-
                    has(self.orbit) || size(self.position) != 3 || size(self.lookAt) != 3 || [0, 1,
                    2].exists(i, self.position[i] != self.lookAt[i])
                - message: up must not be zero or run along the view from position to lookAt
                  rule: >-
                    has(self.orbit) || [self.position, self.lookAt, self.up].exists(v, size(v) !=
                    3) || [0, 1, 2].all(i, self.position[i] == self.lookAt[i]) || [0, 1, 2].exists(i,
                    (self.lookAt[i] - self.position[i]) * self.up[(i + 1) % 3] != (self.lookAt[(i +
                    1) % 3] - self.position[(i + 1) % 3]) * self.up[i])
              fractal:
                description: The quaternion Julia set to draw.
                properties:
                  c:
                    description: "The constant in z^2 + c: four numbers, the real part first. Its length is at most 2."
                    items:
                      format: double
                      maximum: 2.0
                      minimum: -2.0
                      type: number
                    maxItems: 8
                    minItems: 4
                    type: array
                    x-kubernetes-validations:
                    - message: "needs 4 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                      rule: size(self) <= 4
                    - message: its length must be at most 2
                      rule: size(self) != 4 || self.map(part, part * part).sum() <= 4.0
                  cuts:
                    default: []
                    description: >-
                      Up to 4 planes. Each removes all that lies on one side of it, and shows the
                      inside.
                    items:
                      properties:
                        material:
                          description: The face's own surface, in the physical model. What is unset is as on the solid.
                          nullable: true
                          properties:
                            coat:
                              description: As material.coat.
                              format: double
                              maximum: 1.0
                              minimum: 0.0
                              nullable: true
                              type: number
                            color:
                              description: The base colour in linear [red, green, blue], each 0 to 1.
                              items:
                                format: double
                                maximum: 1.0
                                minimum: 0.0
                                type: number
                              maxItems: 6
                              minItems: 3
                              nullable: true
                              type: array
                              x-kubernetes-validations:
                              - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                rule: size(self) <= 3
                            metallic:
                              description: As material.metallic.
                              format: double
                              maximum: 1.0
                              minimum: 0.0
                              nullable: true
                              type: number
                            preset:
                              description: As material.preset.
                              enum:
                              - gold
                              - copper
                              - silver
                              - chrome
                              - porcelain
                              - clay
                              - obsidian
                              - null
                              nullable: true
                              type: string
                            roughness:
                              description: As material.roughness.
                              format: double
                              maximum: 1.0
                              minimum: 0.0
                              nullable: true
                              type: number
                            specular:
                              description: As material.specular. 0 is purely matte.
                              format: double
                              maximum: 12.5
                              minimum: 0.0
                              nullable: true
                              type: number
                          type: object
                        normal:
                          description: Points to the side that is removed, as [x, y, z]. Its length does not matter.
                          items:
                            format: double
                            maximum: 1000000000000.0
                            minimum: -1000000000000.0
                            type: number
                          maxItems: 6
                          minItems: 3
                          type: array
                          x-kubernetes-validations:
                          - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                            rule: size(self) <= 3
                        offset:
                          default: 0.0
                          description: >-
                            How far the plane is from the origin, along the normal. From 2 on it removes
                            nothing.
                          format: double
                          maximum: 100.0
                          minimum: -100.0
                          type: number
                      required:
                      - normal
                      type: object
                    maxItems: 4
                    type: array
                  iterations:
                    default: 10
                    description: >-
                      How often z^2 + c is applied, 1 to 1000. More gives a thinner solid with finer
                      detail.
                    format: int32
                    maximum: 1000.0
                    minimum: 1.0
                    type: integer
                  power:
                    default: 2
                    description: 2 for z^2 + c, or 3 for the cubic set z^3 + c.
                    format: int32
                    maximum: 3.0
                    minimum: 2.0
                    type: integer
                  rotation:
                    default:
                    - 0.0
                    - 0.0
                    - 0.0
                    description: "Turns the slice in four dimensions: the degrees by which x, then y, then z turn towards the fourth axis."
                    items:
                      format: double
                      maximum: 36000.0
                      minimum: -36000.0
                      type: number
                    maxItems: 6
                    minItems: 3
                    type: array
                    x-kubernetes-validations:
                    - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                      rule: size(self) <= 3
                  slice:
                    default: 0.0
                    description: >-
                      The fourth coordinate, at which the set is cut to give a solid. Past -2 and 2
                      there is nothing.
                    format: double
                    maximum: 100.0
                    minimum: -100.0
                    type: number
                required:
                - c
                type: object
              image:
                default:
                  alpha: false
                  bitDepth: 8
                  filter: box
                  format: png
                  height: 1280
                  layers: []
                  noise: 1.0
                  scale: 1.0
                  width: 1280
                description: The size and sampling of the picture, and its file.
                properties:
                  alpha:
                    default: false
                    description: "Leaves the background out, and adds an alpha channel: straight in a PNG, premultiplied in an EXR."
                    type: boolean
                  bitDepth:
                    default: 8
                    description: "Bits in each channel of a PNG: 8 or 16."
                    enum:
                    - 8
                    - 16
                    format: int32
                    maximum: 16.0
                    minimum: 8.0
                    type: integer
                  dpi:
                    description: The print resolution to note in the file, in dots per inch. It changes no pixel.
                    format: int32
                    maximum: 100000.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  filter:
                    default: box
                    description: |-
                      box averages each pixel's own square. smooth reaches into its neighbours, which softens
                      bright edges.
                    enum:
                    - box
                    - smooth
                    type: string
                  format:
                    default: png
                    description: "png, in sRGB, or exr: linear OpenEXR in 16-bit floats, with no tone curve."
                    enum:
                    - png
                    - exr
                    type: string
                  height:
                    default: 1280
                    description: Pixels down, 1 to 131072.
                    format: int32
                    maximum: 131072.0
                    minimum: 1.0
                    type: integer
                  layers:
                    default: []
                    description: |-
                      What an EXR holds besides colour: any of depth (channel Z), normal (N.X, N.Y and N.Z) and albedo
                      (albedo.R, albedo.G and albedo.B).
                    items:
                      enum:
                      - depth
                      - normal
                      - albedo
                      type: string
                    maxItems: 3
                    type: array
                  noise:
                    default: 1.0
                    description: >-
                      The error, in 8-bit levels, at which a pixel may stop taking samples. 0 never
                      stops early.
                    format: double
                    maximum: 255.0
                    minimum: 0.0
                    type: number
                  region:
                    description: >-
                      Renders only this rectangle of the full size, with the pixels that the whole
                      picture has there.
                    nullable: true
                    properties:
                      height:
                        description: Pixels down.
                        format: int32
                        maximum: 131072.0
                        minimum: 1.0
                        type: integer
                      left:
                        description: The first column, counted from 0.
                        format: int32
                        maximum: 131071.0
                        minimum: 0.0
                        type: integer
                      top:
                        description: The first row, counted from 0.
                        format: int32
                        maximum: 131071.0
                        minimum: 0.0
                        type: integer
                      width:
                        description: Pixels across.
                        format: int32
                        maximum: 131072.0
                        minimum: 1.0
                        type: integer
                    required:
                    - height
                    - left
                    - top
                    - width
                    type: object
                  samples:
                    description: |-
                      The most samples that a pixel gets, 1 to 16384. More gives smoother edges and less grain. Unset,
                      it is 4, or 256 in the physical model.
                    format: int32
                    maximum: 16384.0
                    minimum: 1.0
                    type: integer
                  scale:
                    default: 1.0
                    description: >-
                      Renders a smaller copy that has the full size's surface, to preview it. Above
                      0, and at most 1.
                    exclusiveMinimum: true
                    format: double
                    maximum: 1.0
                    minimum: 0.0
                    type: number
                  width:
                    default: 1280
                    description: Pixels across, 1 to 131072.
                    format: int32
                    maximum: 131072.0
                    minimum: 1.0
                    type: integer
                type: object
              lights:
                default:
                - color:
                  - 1.0
                  - 1.0
                  - 1.0
                  intensity: 1.0
                  position:
                  - 4.0
                  - 6.0
                  - 8.0
                  radius: 0.0
                description: |-
                  Up to 8 lights, which do not fade with distance. The default is one white light, or none under a
                  sky that is not uniform.
                items:
                  properties:
                    color:
                      default:
                      - 1.0
                      - 1.0
                      - 1.0
                      description: The light's colour in linear [red, green, blue], each usually 0 to 1.
                      items:
                        format: double
                        maximum: 1000000.0
                        minimum: 0.0
                        type: number
                      maxItems: 6
                      minItems: 3
                      type: array
                      x-kubernetes-validations:
                      - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                        rule: size(self) <= 3
                    followsCamera:
                      description: |-
                        The light keeps its place in the picture. position and radius are then those that it would have with the
                        default camera, so [0, 0, 4] is at the camera.
                      type: boolean
                    intensity:
                      default: 1.0
                      description: A factor on the light's colour.
                      format: double
                      maximum: 1000000.0
                      minimum: 0.0
                      type: number
                    position:
                      default:
                      - 4.0
                      - 6.0
                      - 8.0
                      description: Where the light stands, as [x, y, z].
                      items:
                        format: double
                        maximum: 1000000000000.0
                        minimum: -1000000000000.0
                        type: number
                      maxItems: 6
                      minItems: 3
                      type: array
                      x-kubernetes-validations:
                      - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                        rule: size(self) <= 3
                    radius:
                      default: 0.0
                      description: The light's size, which softens its shadows. 0 is a point.
                      format: double
                      maximum: 1000000000000.0
                      minimum: 0.0
                      type: number
                  type: object
                maxItems: 8
                type: array
              material:
                default:
                  ambient: 0.05
                  color:
                  - 0.9
                  - 0.5
                  - 0.15
                  diffuse: 0.85
                  shininess: 40.0
                  specular: 0.5
                description: The solid's surface.
                properties:
                  ambient:
                    default: 0.05
                    description: The share of the colour that shows without any light. Phong's model only.
                    format: double
                    maximum: 1000000.0
                    minimum: 0.0
                    type: number
                  coat:
                    description: The strength of a smooth, clear layer on top, such as a glaze. Unset, it is 0.
                    format: double
                    maximum: 1.0
                    minimum: 0.0
                    nullable: true
                    type: number
                  color:
                    default:
                    - 0.9
                    - 0.5
                    - 0.15
                    description: The surface's colour in linear [red, green, blue], each usually 0 to 1.
                    items:
                      format: double
                      maximum: 1000000.0
                      minimum: 0.0
                      type: number
                    maxItems: 6
                    minItems: 3
                    type: array
                    x-kubernetes-validations:
                    - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                      rule: size(self) <= 3
                  diffuse:
                    default: 0.85
                    description: The strength of matte reflection. Phong's model only.
                    format: double
                    maximum: 1000000.0
                    minimum: 0.0
                    type: number
                  metallic:
                    description: 1 is a metal, which reflects in its own colour. Unset, it is 0.
                    format: double
                    maximum: 1.0
                    minimum: 0.0
                    nullable: true
                    type: number
                  palette:
                    description: Colours each point by how near its orbit comes to a trap, in place of color.
                    nullable: true
                    properties:
                      firstIteration:
                        default: 1
                        description: The first iteration that counts, 0 to 1000. A later one gives finer patterns.
                        format: int32
                        maximum: 1000.0
                        minimum: 0.0
                        type: integer
                      name:
                        default: ember
                        description: "The colours, unless stops gives your own: ember, lagoon, orchid, porcelain or verdigris."
                        enum:
                        - ember
                        - lagoon
                        - orchid
                        - porcelain
                        - verdigris
                        type: string
                      offset:
                        default: 0.0
                        description: Shifts the colours along the palette. A change of 2 is one whole cycle.
                        format: double
                        maximum: 1000.0
                        minimum: -1000.0
                        type: number
                      scale:
                        default: 1.0
                        description: |-
                          A point's place in the palette is offset + scale times its orbit's least distance from the
                          trap. Past 0 and 1 the palette repeats, mirrored.
                        format: double
                        maximum: 1000.0
                        minimum: -1000.0
                        type: number
                      stops:
                        default: []
                        description: Up to 16 colours of your own, in order of their place.
                        items:
                          properties:
                            at:
                              description: The place in the palette, 0 to 1.
                              format: double
                              maximum: 1.0
                              minimum: 0.0
                              type: number
                            color:
                              description: The colour there, in linear [red, green, blue], each usually 0 to 1.
                              items:
                                format: double
                                maximum: 1000000.0
                                minimum: 0.0
                                type: number
                              maxItems: 6
                              minItems: 3
                              type: array
                              x-kubernetes-validations:
                              - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                                rule: size(self) <= 3
                          required:
                          - at
                          - color
                          type: object
                        maxItems: 16
                        type: array
                      trap:
                        default: axis
                        description: |-
                          What the orbit's distance is measured from: the origin, the real axis, the plane where the
                          real part is 0, or the unit sphere.
                        enum:
                        - origin
                        - axis
                        - plane
                        - sphere
                        type: string
                    type: object
                  preset:
                    description: |-
                      gold, copper, silver, chrome, porcelain, clay or obsidian. It sets the fields that you leave out.
                      This and the next three are for the physical model.
                    enum:
                    - gold
                    - copper
                    - silver
                    - chrome
                    - porcelain
                    - clay
                    - obsidian
                    - null
                    nullable: true
                    type: string
                  roughness:
                    description: From a mirror at 0 to dull at 1. Unset, it is 0.5.
                    format: double
                    maximum: 1.0
                    minimum: 0.0
                    nullable: true
                    type: number
                  shininess:
                    default: 40.0
                    description: The Phong exponent, above 0. More gives smaller highlights. Phong's model only.
                    exclusiveMinimum: true
                    format: double
                    maximum: 1000000.0
                    minimum: 0.0
                    type: number
                  specular:
                    default: 0.5
                    description: |-
                      The strength of highlights. In the physical model a non-metal reflects 0.08 times this head-on,
                      and at 0 it is purely matte.
                    format: double
                    maximum: 1000000.0
                    minimum: 0.0
                    type: number
                type: object
              scheduling:
                default:
                  backend: Any
                  priority: 0
                description: How the farm runs the render. Editing it never renders again.
                properties:
                  backend:
                    default: Any
                    description: "Which workers may trace it: Any, GPU or CPU, in any letter case."
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be Any, GPU or CPU
                      rule: self.lowerAscii() in ['any', 'gpu', 'cpu']
                  maxWorkers:
                    description: The most workers on this render at one time. Unset means no cap.
                    format: int32
                    maximum: 100000.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  priority:
                    default: 0
                    description: -100 to 100. A higher priority takes the next free workers.
                    format: int32
                    maximum: 100.0
                    minimum: -100.0
                    type: integer
                  tileRows:
                    description: >-
                      Rows in one tile, cut down where memory demands. Unset, tiles are planned by
                      cost.
                    format: int32
                    maximum: 131072.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                type: object
              shading:
                default:
                  background:
                  - 0.0
                  - 0.0
                  - 0.0
                  exposure: 0.0
                  model: phong
                  shadows: true
                  toneCurve: clip
                description: The model of light, the sky, the floor, the background and exposure.
                properties:
                  background:
                    default:
                    - 0.0
                    - 0.0
                    - 0.0
                    description: The colour where no ray hits, in linear [red, green, blue], each usually 0 to 1.
                    items:
                      format: double
                      maximum: 1000000.0
                      minimum: 0.0
                      type: number
                    maxItems: 6
                    minItems: 3
                    type: array
                    x-kubernetes-validations:
                    - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                      rule: size(self) <= 3
                  bounces:
                    description: >-
                      How often light may bounce in the physical model, 0 to 64. 0 is direct light
                      only. Unset, it is 4.
                    format: int32
                    maximum: 64.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  exposure:
                    default: 0.0
                    description: "Brightens the whole picture, in stops: 1 doubles the light and -1 halves it."
                    format: double
                    maximum: 20.0
                    minimum: -20.0
                    type: number
                  floor:
                    description: >-
                      A plane under the solid, in the physical model. It is grey and slightly glossy
                      unless you say otherwise.
                    nullable: true
                    properties:
                      coat:
                        description: As material.coat.
                        format: double
                        maximum: 1.0
                        minimum: 0.0
                        nullable: true
                        type: number
                      color:
                        description: The base colour in linear [red, green, blue], each 0 to 1.
                        items:
                          format: double
                          maximum: 1.0
                          minimum: 0.0
                          type: number
                        maxItems: 6
                        minItems: 3
                        nullable: true
                        type: array
                        x-kubernetes-validations:
                        - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                          rule: size(self) <= 3
                      height:
                        description: >-
                          How far the floor is from the origin, along its normal. Unset, the solid rests
                          on it.
                        format: double
                        maximum: 1000.0
                        minimum: -1000.0
                        nullable: true
                        type: number
                      metallic:
                        description: As material.metallic.
                        format: double
                        maximum: 1.0
                        minimum: 0.0
                        nullable: true
                        type: number
                      normal:
                        description: The direction that is up from the floor, as [x, y, z]. Unset, it is [0, 1, 0].
                        items:
                          format: double
                          maximum: 1000000000000.0
                          minimum: -1000000000000.0
                          type: number
                        maxItems: 6
                        minItems: 3
                        nullable: true
                        type: array
                        x-kubernetes-validations:
                        - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                          rule: size(self) <= 3
                      preset:
                        description: As material.preset.
                        enum:
                        - gold
                        - copper
                        - silver
                        - chrome
                        - porcelain
                        - clay
                        - obsidian
                        - null
                        nullable: true
                        type: string
                      radius:
                        description: |-
                          The camera sees the floor fade into the background over this distance from the solid. 0 is
                          endless. Unset, it is 7 under a sky with a shape that does not show, and otherwise endless.
                        format: double
                        maximum: 1000000.0
                        minimum: 0.0
                        nullable: true
                        type: number
                      roughness:
                        description: As material.roughness.
                        format: double
                        maximum: 1.0
                        minimum: 0.0
                        nullable: true
                        type: number
                      shadowsOnly:
                        default: false
                        description: The camera sees only the shadows on it, over the background or in image.alpha.
                        type: boolean
                      specular:
                        description: As material.specular. 0 is purely matte.
                        format: double
                        maximum: 12.5
                        minimum: 0.0
                        nullable: true
                        type: number
                    type: object
                  gradient:
                    description: Fades the background into a second colour.
                    nullable: true
                    properties:
                      shape:
                        default: vertical
                        description: >-
                          vertical fades from the top to the bottom, radial from the middle to the
                          corners.
                        enum:
                        - vertical
                        - radial
                        type: string
                      to:
                        description: The second colour, in linear [red, green, blue], each usually 0 to 1.
                        items:
                          format: double
                          maximum: 1000000.0
                          minimum: 0.0
                          type: number
                        maxItems: 6
                        minItems: 3
                        type: array
                        x-kubernetes-validations:
                        - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                          rule: size(self) <= 3
                    required:
                    - to
                    type: object
                  model:
                    default: phong
                    description: >-
                      phong is quick. physical traces paths of light, for metals, reflections, a sky
                      and a floor.
                    enum:
                    - phong
                    - physical
                    type: string
                  occlusion:
                    description: Ambient occlusion, which darkens folds and hollows. Phong's model only.
                    nullable: true
                    properties:
                      reach:
                        default: 0.15
                        description: >-
                          How far away the solid still darkens a point, as a share of the picture's
                          height there.
                        format: double
                        maximum: 1.0
                        minimum: 0.001
                        type: number
                      strength:
                        default: 1.0
                        description: The share of its light that a wholly enclosed point loses, 0 to 1.
                        format: double
                        maximum: 1.0
                        minimum: 0.0
                        type: number
                    type: object
                  shadows:
                    default: true
                    description: Whether the solid casts shadows on itself. In the physical model it always does.
                    type: boolean
                  sky:
                    description: Light from all around, in the physical model. Unset, there is none.
                    nullable: true
                    properties:
                      color:
                        default:
                        - 1.0
                        - 1.0
                        - 1.0
                        description: A uniform sky's light in linear [red, green, blue], and a tint on any other.
                        items:
                          format: double
                          maximum: 1000000.0
                          minimum: 0.0
                          type: number
                        maxItems: 6
                        minItems: 3
                        type: array
                        x-kubernetes-validations:
                        - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                          rule: size(self) <= 3
                      intensity:
                        default: 1.0
                        description: A factor on its light.
                        format: double
                        maximum: 1000000.0
                        minimum: 0.0
                        type: number
                      name:
                        default: uniform
                        description: |-
                          uniform is the same from every side. studio has soft boxes, overcast is a grey day, and sunset has
                          a low sun. Those three take the place of the default light.
                        enum:
                        - uniform
                        - studio
                        - overcast
                        - sunset
                        type: string
                      rotation:
                        default: 0.0
                        description: The degrees by which it is turned about its up, anticlockwise from above.
                        format: double
                        maximum: 36000.0
                        minimum: -36000.0
                        type: number
                      up:
                        description: >-
                          The direction of its zenith, as [x, y, z]. Unset, it is the floor's normal, or
                          else [0, 1, 0].
                        items:
                          format: double
                          maximum: 1000000000000.0
                          minimum: -1000000000000.0
                          type: number
                        maxItems: 6
                        minItems: 3
                        nullable: true
                        type: array
                        x-kubernetes-validations:
                        - message: "needs 3 numbers: decimal commas split a number in two, so write 0.5, not 0,5"
                          rule: size(self) <= 3
                      visible:
                        default: false
                        description: The camera sees it in place of the background.
                        type: boolean
                    type: object
                  toneCurve:
                    default: clip
                    description: |-
                      How a PNG takes bright light: clip cuts it off at 1, soft rolls it off from 0.5, and filmic
                      also deepens the shadows.
                    enum:
                    - clip
                    - soft
                    - filmic
                    type: string
                type: object
              suspend:
                default: false
                description: Stops the render while true. Finished tiles are kept.
                type: boolean
              ttlSecondsAfterFinished:
                description: >-
                  Deletes the resource this many seconds after it succeeds or fails. The image
                  stays.
                format: int32
                maximum: 2147483647.0
                minimum: 0.0
                nullable: true
                type: integer
            required:
            - fractal
            type: object
          status:
            default:
              observedGeneration: -1
            description: How the render stands.
            nullable: true
            properties:
              completionTime:
                description: When the render succeeded or failed.
                format: date-time
                nullable: true
                type: string
              conditions:
                description: |-
                  Complete is always there, and its message says what the render waits for. Reconciling,
                  Suspended, Failed and Stalled are there while they are true.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              download:
                description: Where `quatfarm get` fetches the image, and the studio its preview.
                nullable: true
                properties:
                  namespace:
                    description: The farm's namespace.
                    type: string
                  service:
                    description: The stitchers' Service.
                    type: string
                  ticket:
                    description: >-
                      Shows the stitcher that this resource was read. A render's opens only the
                      picture that its spec draws.
                    type: string
                required:
                - namespace
                - service
                - ticket
                type: object
              duration:
                description: The time from startTime to the latest progress, such as 1m20s.
                nullable: true
                type: string
              frames:
                description: The first and last frame of a film that this status is about.
                items:
                  format: int64
                  type: integer
                maxItems: 2
                minItems: 2
                nullable: true
                type: array
              framesDone:
                description: How many of a film's frames have been traced, such as 12/240.
                nullable: true
                type: string
              gpuWorkers:
                description: How many of those workers trace on a GPU.
                format: int64
                nullable: true
                type: integer
              namespaceWorkers:
                description: >-
                  The most workers that the installer allows all of this namespace's renders
                  together.
                format: int64
                nullable: true
                type: integer
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status is about, or -1 until the operator has seen the
                  resource.
                format: int64
                type: integer
              output:
                description: The URL of the finished image, or of the folder of a film's frames.
                nullable: true
                type: string
              phase:
                description: Pending, Rendering, Suspended, Succeeded or Failed.
                enum:
                - Pending
                - Rendering
                - Suspended
                - Succeeded
                - Failed
                - null
                nullable: true
                type: string
              precision:
                description: >-
                  f32, f64 for a view too fine for that, or both. f64 is traced on CPUs, also by
                  GPU workers.
                nullable: true
                type: string
              progress:
                description: The share of tiles done, such as 40%.
                nullable: true
                type: string
              retry:
                description: The value of the annotation quatfarm.dev/retry that this status is about.
                nullable: true
                type: string
              sceneHash:
                description: The hash of the scene, which names the image.
                nullable: true
                type: string
              secondsLeft:
                description: An estimate of the time left, from the last half minute.
                format: int64
                nullable: true
                type: integer
              startTime:
                description: When the operator took up this scene, or last resumed it.
                format: date-time
                nullable: true
                type: string
              tilesDone:
                description: Tiles whose result has come.
                format: int64
                nullable: true
                type: integer
              tilesTotal:
                description: Tiles in the whole render.
                format: int64
                nullable: true
                type: integer
              timeLeft:
                description: The same as text, such as 1m20s.
                nullable: true
                type: string
              totals:
                description: What the render took, once it has succeeded or failed.
                nullable: true
                properties:
                  backend:
                    description: "What traced it: GPU, CPU or Mixed."
                    type: string
                  byWorker:
                    description: The workers that did most, up to 32.
                    items:
                      properties:
                        adapter:
                          description: The GPU or CPU that it traced on.
                          type: string
                        name:
                          description: The pod or machine, and a suffix that tells its processes apart.
                          type: string
                        seconds:
                          description: >-
                            Seconds of tracing, reading back and encoding those tiles, summed over its
                            threads, so it can exceed the time on the clock.
                          format: double
                          type: number
                        tiles:
                          description: Its tiles that went into the image.
                          format: int64
                          type: integer
                      required:
                      - adapter
                      - name
                      - seconds
                      - tiles
                      type: object
                    type: array
                  bytes:
                    description: The image's size.
                    format: int64
                    type: integer
                  rays:
                    description: Pixels times image.samples, whether they took them all or not.
                    format: int64
                    type: integer
                  seconds:
                    description: Seconds from startTime to the stored image, or to the failure.
                    format: double
                    type: number
                  sharedWorkers:
                    default: false
                    description: Whether its workers divided their time between it and other renders.
                    type: boolean
                  stageSeconds:
                    additionalProperties:
                      format: double
                      type: number
                    description: Seconds in each stage, summed over all tiles.
                    type: object
                  tilesWasted:
                    description: >-
                      Results that were not needed, mostly copies of tiles that an idle worker took
                      over.
                    format: int64
                    type: integer
                required:
                - backend
                - byWorker
                - bytes
                - rays
                - seconds
                - stageSeconds
                - tilesWasted
                type: object
              workers:
                description: Workers on the render now or, once it has succeeded, the workers that took part.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: JuliaRender
        type: object
    selectableFields:
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resultpasses.quatfarm.dev
spec:
  group: quatfarm.dev
  names:
    kind: ResultPass
    plural: resultpasses
    singular: resultpass
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "Opens a namespace's stored results. The operator keeps two in each namespace that has any: read and delete."
        properties:
          spec:
            description: What the operator gives to whoever may get this pass.
            properties:
              namespace:
                description: The farm's namespace.
                type: string
              service:
                description: The stitchers' Service.
                type: string
              ticket:
                description: >-
                  Shows the stitcher that this resource was read. A render's opens only the
                  picture that its spec draws.
                type: string
            required:
            - namespace
            - service
            - ticket
            type: object
        required:
        - spec
        title: ResultPass
        type: object
    served: true
    storage: true

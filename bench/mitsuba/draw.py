"""draw.py MANIFEST.json FOLDER: draws a reference scene with Mitsuba, on a mesh of its solid.

It writes 64.png and converged.png, and prints the CPU seconds of the first, on one thread. Neither the mesh,
nor loading it, nor compiling the kernel counts. It knows only the fields that the reference scenes use.
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import drjit as dr
import mitsuba as mi
import numpy as np
from skimage.measure import marching_cubes

CELLS = 400
HALF_SIDE = 1.6
ESCAPE = 256.0
CONVERGED_PASSES = 16

Fields = dict[str, Any]


def distances(fractal: Fields, x: float) -> np.ndarray:
    """The distance estimate over one plane of the grid. It is negative inside."""
    axis = np.linspace(-HALF_SIDE, HALF_SIDE, CELLS + 1)
    z = np.zeros((4, CELLS + 1, CELLS + 1))
    z[0], z[1], z[2] = x, axis[:, None], axis[None, :]
    stretch, share, c = np.ones_like(z[0]), np.ones_like(z[0]), np.array(fractal["c"])[:, None, None]
    for _ in range(fractal["iterations"]):
        squared = (z * z).sum(0)
        following = 2 * z[0] * z + c
        following[0] -= squared
        stays = squared <= ESCAPE
        stretch = np.where(stays, 2 * np.sqrt(squared) * stretch, stretch)
        z, share = np.where(stays, following, z), np.where(stays, share, share / 2)
    length = np.sqrt((z * z).sum(0))
    return np.asarray(np.clip(0.5 * length * (np.log(length) - share * np.log(2)) / (stretch + 1e-30), -0.02, 0.02))


def write_mesh(fractal: Fields, path: Path) -> None:
    grid = np.stack([distances(fractal, x) for x in np.linspace(-HALF_SIDE, HALF_SIDE, CELLS + 1)])
    points, faces, _, _ = marching_cubes(grid, 0, spacing=(2 * HALF_SIDE / CELLS,) * 3)
    mesh = mi.Mesh("solid", len(points), len(faces))
    parameters = mi.traverse(mesh)
    parameters["vertex_positions"] = (points - HALF_SIDE).astype(np.float32).ravel()
    parameters["faces"] = faces.astype(np.uint32).ravel()
    parameters.update()
    mesh.write_ply(str(path))


def rgb(color: list[float]) -> Fields:
    return {"type": "rgb", "value": color}


def surface(material: Fields) -> Fields:
    if material.get("metallic") == 1:
        alpha, color = material["roughness"] ** 2, rgb(material["color"])
        return {"type": "roughconductor", "distribution": "ggx", "alpha": alpha, "specular_reflectance": color}
    return {"type": "diffuse", "reflectance": rgb(material["color"])}


def scene_of(spec: Fields, mesh: Path) -> Fields:
    shading, camera, image, place = spec["shading"], spec["camera"], spec["image"], mi.ScalarTransform4f()
    lights = {
        f"light{index}": {
            "type": "directional",
            "direction": [-part for part in light["position"]],
            "irradiance": rgb([np.pi * light["intensity"]] * 3),
        }
        for index, light in enumerate(spec["lights"])
    }
    return lights | {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": shading["bounces"] + 2},
        "sensor": {
            "type": "perspective",
            "fov": camera["fov"],
            "fov_axis": "y",
            "to_world": place.look_at(camera["position"], [0, 0, 0], [0, 1, 0]),
            "sampler": {"type": "multijitter", "sample_count": 64},
            "film": {"type": "hdrfilm", "width": image["width"], "height": image["height"], "rfilter": {"type": "box"}},
        },
        "sky": {"type": "constant", "radiance": rgb(shading["sky"]["color"])},
        "solid": {"type": "ply", "filename": str(mesh), "bsdf": surface(spec["material"])},
        "floor": {
            "type": "rectangle",
            "to_world": place.translate([0, shading["floor"]["height"], 0]).rotate([1, 0, 0], -90).scale(1000),
            "bsdf": surface(shading["floor"]),
        },
    }


def main(manifest: Path, folder: Path) -> None:
    mi.set_variant("llvm_ad_rgb")
    spec, mesh = json.loads(manifest.read_text())["spec"], folder / "solid.ply"
    write_mesh(spec["fractal"], mesh)
    scene = mi.load_dict(scene_of(spec, mesh))

    def draw(seed: int) -> np.ndarray:
        return np.array(mi.render(scene, spp=64, seed=seed))

    def save(picture: np.ndarray, name: str) -> None:
        mi.util.write_bitmap(str(folder / name), picture, write_async=False)

    dr.set_thread_count(os.cpu_count() or 1)
    save(np.mean([draw(100 + seed) for seed in range(CONVERGED_PASSES)], axis=0), "converged.png")
    dr.set_thread_count(1)
    seconds = []
    for seed in range(3):
        started = time.process_time()
        picture = draw(seed)
        seconds.append(time.process_time() - started)
    save(picture, "64.png")
    print(statistics.median(seconds))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

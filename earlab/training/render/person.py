"""A seeded person: shape, colouring and hair, ready to be photographed."""

from dataclasses import dataclass

import numpy as np

from earlab.core.arrays import Array
from earlab.training.render.fields import ramp, waves
from earlab.training.render.hair import Strands, brows, grow_hair, scalp
from earlab.training.render.light import openness
from earlab.training.render.mesh import HeadMesh
from earlab.training.render.raster import vertex_normals
from earlab.training.render.shape import random_shape

# Colours are sRGB, 0 to 255. Skin is given for each of the three builds.
_SKIN = np.array([(118, 80, 60), (214, 170, 136), (228, 184, 162)])
_HAIR = np.array([(38, 32, 30), (62, 45, 36), (104, 76, 52), (160, 128, 84), (150, 146, 142)])
_IRIS = np.array([(58, 38, 26), (84, 58, 34), (88, 96, 66), (90, 116, 136), (96, 108, 116)])
_SHIRTS = np.array([(52, 66, 96), (70, 72, 78), (112, 58, 58), (62, 90, 80), (196, 198, 202)])


@dataclass(frozen=True, slots=True)
class RenderedPerson:
    """Values at each of the mesh's fine vertices, and the hair. Colours are linear RGB."""

    mesh: HeadMesh
    points: Array
    normals: Array
    colours: Array
    gloss: Array
    openness: Array
    hair: Strands
    hair_colour: Array


def make_person(
    mesh: HeadMesh, seed: int, warp: float = 1.0, strands: int = 40_000
) -> RenderedPerson:
    """Return the person of this seed. A `warp` of 0.7 gives mild ears, and 1.2 striking ones."""
    rng = np.random.default_rng(seed)
    ancestry, male = rng.dirichlet((0.3, 0.3, 0.4)), rng.random() < 0.55
    points = random_shape(mesh, rng, ancestry, male, warp)
    normals = vertex_normals(points, mesh.triangles)
    fairness = int(rng.integers(5 if ancestry[2] > 0.6 else 2))
    hair_colour = linear(_HAIR[fairness] * rng.uniform(0.85, 1.15))

    skin = linear(ancestry @ _SKIN * rng.uniform(0.92, 1.03))
    colours = _complexion(mesh, skin, hair_colour, rng, stubble=male * rng.uniform(0.05, 0.5))
    _paint_eyes(mesh, colours, linear(_IRIS[fairness]))
    x, y, z = mesh.rest.T
    above_collar = y + 0.42 * z - 0.12 * x**2 - 5.9
    points[:, 1] -= 0.85 * above_collar * ramp(np.abs(above_collar), 0.2, 0.05)  # A crisp edge.
    shirt = ramp(above_collar, 0.04, -0.04)[:, None]
    colours += shirt * (linear(rng.choice(_SHIRTS)) - colours)
    points += 0.015 * shirt * normals
    normals = vertex_normals(points, mesh.triangles)
    gloss = rng.uniform(0.5, 1.3) * (1 + 0.6 * mesh.ear - 0.75 * mesh.eyeball) * (1 - shirt[:, 0])
    gloss *= ramp(scalp(mesh.rest), 0.1, -0.05)

    length = rng.uniform(0.12, 0.45) if male else rng.uniform(0.5, 0.9)
    hair = grow_hair(mesh, points, normals, rng, length, strands)
    open_sky = mesh.average @ openness(points, normals, mesh.triangles)
    return RenderedPerson(mesh, points, normals, colours, gloss, open_sky, hair, hair_colour)


def linear(colour: Array) -> Array:
    """Return the linear light of an sRGB colour."""
    return np.asarray((colour / 255) ** 2.2, np.float32)


def _complexion(
    mesh: HeadMesh, skin: Array, hair: Array, rng: np.random.Generator, stubble: float
) -> Array:
    x, y, z = np.abs(mesh.rest[:, 0]), mesh.rest[:, 1], mesh.rest[:, 2]
    cheeks = np.exp(-((x - 0.5) ** 2 + (y - 6.98) ** 2 + (z - 1.2) ** 2) / 0.08)
    blood = 0.55 * mesh.ear + 0.5 * cheeks + 1.3 * mesh.lips
    blood += 0.13 * waves(mesh.rest, 0.3, rng)[:, 0] + 0.05 * waves(mesh.rest, 0.07, rng)[:, 0]
    colours: Array = skin * np.exp(-blood[:, None] * np.array([0.12, 0.32, 0.27], np.float32))
    beard = ramp(y - 0.35 * np.abs(z - 1.3), 6.86, 6.7) * ramp(y + 0.25 * z, 6.3, 6.55)
    beard *= ramp(z, 0.62, 0.85) * (1 - mesh.lips) * stubble
    rooted = 0.93 * ramp(scalp(mesh.rest), -0.02, 0.2) * (mesh.ear < 0.01)
    colours += (rooted + 0.4 * brows(mesh.rest) + beard).clip(0, 1)[:, None] * (
        0.5 * hair - colours
    )
    return colours


def _paint_eyes(mesh: HeadMesh, colours: Array, iris: Array) -> None:
    eye = mesh.eyeball > 0.5
    from_axis = np.hypot(np.abs(mesh.rest[eye, 0]) - 0.308, mesh.rest[eye, 1] - 7.284)[:, None]
    white = linear(np.array([214, 204, 198]))
    ring = iris * ramp(from_axis, 0.016, 0.028) * (1 - 0.6 * ramp(from_axis, 0.045, 0.058))
    colours[eye] = ring + (white - ring) * ramp(from_axis, 0.056, 0.066)

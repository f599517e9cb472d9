"""A random person's head and ears."""

import numpy as np

from earlab.core.arrays import Array
from earlab.training.render.fields import ramp, waves
from earlab.training.render.mesh import LEFT_EAR, HeadMesh
from earlab.training.render.raster import vertex_normals

_FACE_MORPHS = (
    *("head/head-fat", "head/head-back-scale-depth", "head/head-scale-horiz"),
    *("nose/nose-hump", "nose/nose-scale-depth", "nose/nose-scale-vert", "nose/nose-volume"),
    *("chin/chin-prominent", "chin/chin-height", "chin/chin-bones", "neck/neck-double"),
    *("mouth/mouth-lowerlip-volume", "mouth/mouth-upperlip-volume", "forehead/forehead-nubian"),
)
_EAR_MORPHS = (  # the morph at each end of a range, and the mean and spread of its weight
    ("flap-decr", "flap-incr", 0, 0.45),
    ("lobe-decr", "lobe-incr", 0.15, 0.45),
    ("wing-decr", "wing-incr", 0, 0.4),
    ("rot-forward", "rot-backward", -0.1, 0.25),
    ("scale-depth-decr", "scale-depth-incr", 0, 0.25),
    ("scale-vert-decr", "scale-vert-incr", 0.55, 0.2),
    ("shape-round", "shape-pointed", -0.1, 0.2),
    ("shape-square", "shape-triangle", 0, 0.25),
)
_WARPS = ((0.9, 0.016), (0.42, 0.0095), (0.22, 0.0038))  # wavelength, typical shift


def random_shape(
    mesh: HeadMesh, rng: np.random.Generator, ancestry: Array, male: bool, warp: float
) -> Array:
    """Return the fine vertices of a new head, with its left ear about where the mesh has it.

    `ancestry` weighs MakeHuman's African, Asian and Caucasian builds, and `warp` scales the random
    bending of the ears. The two ears are near mirror images, as real ones are.
    """
    sex, old = "male" if male else "female", rng.uniform(0, 0.45)
    weights = {}
    for name, share in zip(("african", "asian", "caucasian"), ancestry, strict=True):
        weights[f"macrodetails/{name}-{sex}-young"] = share * (1 - old)
        weights[f"macrodetails/{name}-{sex}-old"] = share * old
    for name in _FACE_MORPHS:
        weight = rng.normal(0.2 if "nose" in name or "prominent" in name else 0, 0.2)
        weights[f"{name}-{'incr' if weight > 0 else 'decr'}"] = abs(weight)
    for less, more, mean, spread in _EAR_MORPHS:
        weight = mean + np.clip(rng.normal(0, spread), -2 * spread, 2 * spread) * min(1.0, warp)
        weights |= {f"ears/{s}-ear-{more if weight > 0 else less}": abs(weight) for s in "lr"}
    coarse = mesh.morphed(weights)

    # Ridges grow sharper in some parts of the ear and flatter in others.
    relief = coarse - mesh.average_coarse @ coarse
    sharpen = (0.35 + 0.35 * warp * waves(_folded(mesh.coarse), 0.5, rng)).clip(-0.4, 0.9)
    points = mesh.refine(coarse + relief * sharpen * _near_ear(mesh.coarse)[:, None])
    left = (mesh.ear > 0.5) & (mesh.rest[:, 0] > 0)
    points[:, 1:] += (mesh.rest[left] - points[left]).mean(axis=0)[1:]

    closeness = _near_ear(mesh.rest)
    near = np.flatnonzero(closeness)
    rest, outward = _folded(mesh.rest[near]), np.sign(mesh.rest[near, 0])
    shift = sum(size * 2 * np.tanh(waves(rest, length, rng, 3) / 2) for length, size in _WARPS)
    shift += 0.004 * waves(mesh.rest[near], 0.45, rng, 3)
    shift *= np.column_stack([0.7 * outward, np.ones((len(near), 2))])
    thicken = 0.002 * rng.normal() + 0.003 * waves(rest, 0.3, rng)
    shift += thicken.clip(-0.005, 0.009) * vertex_normals(points, mesh.triangles)[near]
    points[near] += warp * closeness[near, None] * shift
    return points


def _folded(points: Array) -> Array:
    return np.column_stack([np.abs(points[:, 0]), points[:, 1:]])


def _near_ear(points: Array) -> Array:
    return ramp(np.linalg.norm((_folded(points) - LEFT_EAR) * (1, 0.8, 1), axis=1), 0.5, 0.27)

"""Hair and brows, as strands combed over the head."""

from itertools import product
from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Array, unit
from earlab.training.render.fields import ramp, waves
from earlab.training.render.mesh import HeadMesh

_CENTRE = np.array([0, 7.55, 0.52], np.float32)
_HAIRLINE = np.array(  # degrees round the head from the face, and the height where hair starts
    [
        *((0, 7.9), (28, 7.89), (40, 7.82), (50, 7.6), (62, 7.44), (67, 7.16), (74, 7.14)),
        *((79, 7.42), (92, 7.47), (108, 7.38), (118, 7.1), (130, 6.84), (150, 6.7), (180, 6.66)),
    ]
)
_POWERS = np.array([p for p in product(range(6), repeat=3) if sum(p) in (4, 5)])
_JOINTS = 7


class Strands(NamedTuple):
    """Polylines ``[strand, joint, 3]``, with a brightness and an opacity at each joint."""

    joints: Array
    shade: Array
    opacity: Array


def scalp(points: Array) -> Array:
    """Return how far each point of the unmorphed head lies above the hairline."""
    around = np.degrees(np.arctan2(np.abs(points[..., 0]), points[..., 2] - _CENTRE[2]))
    above: Array = points[..., 1] - np.interp(around, *_HAIRLINE.T).astype(np.float32)
    return above


def brows(points: Array) -> Array:
    """Return the weight of the eyebrows at points of the unmorphed head."""
    x, y, z = np.abs(points[:, 0]), points[:, 1], points[:, 2]
    off_arch = np.abs(y - 7.485 + 0.9 * (x - 0.37) ** 2) / (0.052 - 0.05 * x)
    weight: Array = ramp(off_arch, 1.2, 0.5) * ramp(x, 0.08, 0.15) * ramp(x, 0.59, 0.5) * (z > 1)
    return weight


def grow_hair(
    mesh: HeadMesh,
    points: Array,
    normals: Array,
    rng: np.random.Generator,
    length: float,
    count: int,
) -> Strands:
    """Return about `count` strands of the given length, on the head whose vertices are `points`."""
    above = scalp(mesh.rest)
    skull = np.flatnonzero((above > -0.12) & (mesh.ear < 0.01) & (mesh.eyeball < 0.5))
    skull = skull[np.linalg.norm(mesh.rest[skull] - _CENTRE, axis=1) > 0.68]
    # Strands are combed on the unmorphed skull, then carried over by a smooth fit.
    known = rng.choice(skull, 1500)
    basis = _basis(unit(mesh.rest[known] - _CENTRE)).astype(float)
    both = np.hstack([mesh.rest[known], points[known]]) - np.tile(_CENTRE, 2)
    fit = np.linalg.solve(basis.T @ basis + 1e-4 * np.eye(len(_POWERS)), basis.T @ both)

    roots, _ = _scatter(mesh, ramp(above, -0.02, 0.14) * (mesh.ear < 0.01), rng, count)
    path = [unit(roots - _CENTRE)]
    comb = np.array([0, -rng.uniform(0.25, 1), -1], np.float32)
    stray = 0.16 * waves(roots, 0.45, rng, 3) + rng.normal(0, 0.07, (count, 3))
    step = length / _JOINTS * rng.uniform(0.6, 1.3, (count, 1))
    for _ in range(_JOINTS - 1):
        here = path[-1]
        flow = comb + stray + np.outer(ramp(here[:, 2], 0.2, 0.8), (0, 0.6, 0))
        flow += np.outer(ramp(here[:, 2], 0.1, -0.6), (0, -1.2, 0.8))
        path.append(unit(here + step * unit(flow - here * (flow * here).sum(1, keepdims=True))))
    directions = np.stack(path, axis=1).astype(np.float32)
    fitted = _basis(directions) @ fit.astype(np.float32)
    inside = scalp(fitted[..., :3] + _CENTRE)

    layer = np.sort(rng.random(count))[:, None]  # Strands are drawn in order, so the lowest first.
    tufts = waves(roots, 0.11, rng)
    volume = (0.035 + 0.06 * length) * (0.25 + ramp(inside, 0, 0.3)) * (1 + 0.12 * tufts)
    lift = 0.006 + volume * layer * np.linspace(0, 1, _JOINTS) ** 0.5
    joints = _CENTRE + fitted[..., 3:] + directions * lift[..., None]
    shade = (0.4 + 0.6 * layer) * np.exp(0.2 * tufts + rng.normal(0, 0.3, (count, 1)))
    opacity = np.minimum.accumulate(ramp(inside, -0.09, 0.03), axis=1)
    hair = Strands(joints, shade * np.ones(_JOINTS), opacity * np.linspace(0.75, 0.4, _JOINTS))
    parts = zip(hair, _grow_brows(mesh, points, normals, rng, count // 60), strict=True)
    return Strands(*(np.concatenate(part).astype(np.float32) for part in parts))


def _grow_brows(
    mesh: HeadMesh, points: Array, normals: Array, rng: np.random.Generator, count: int
) -> Strands:
    rest, corners = _scatter(mesh, brows(mesh.rest), rng, count)
    roots, up = rest + (points - mesh.rest)[corners], normals[corners]
    rise = 0.9 - 2.6 * np.abs(rest[:, 0]) + rng.normal(0, 0.2, count)
    flow = np.column_stack([np.sign(rest[:, 0]), rise, np.full(count, -0.4)])
    flow = unit(flow - up * (flow * up).sum(axis=1, keepdims=True)) + 0.2 * up
    joints = (roots + 0.004 * up)[:, None] + flow[:, None] * np.linspace(0, 0.05, _JOINTS)[:, None]
    return Strands(joints, np.full((count, _JOINTS), 0.5), np.full((count, _JOINTS), 0.35))


def _scatter(
    mesh: HeadMesh, density: Array, rng: np.random.Generator, count: int
) -> tuple[Array, Array]:
    """Return random points on the unmorphed surface, and a vertex beside each."""
    triangles = mesh.triangles[density[mesh.triangles[:, 0]] > 0]
    a, b, c = mesh.rest[triangles.T]
    chance = np.linalg.norm(np.cross(b - a, c - a), axis=1) * density[triangles[:, 0]].astype(float)
    chosen = rng.choice(triangles, count, p=chance / chance.sum())
    shares = rng.dirichlet(np.ones(3), count)
    return np.einsum("nc,nck->nk", shares, mesh.rest[chosen]), chosen[:, 0]


def _basis(directions: Array) -> Array:
    """Return the products of a direction's parts, which span the polynomials of degree five."""
    powers = np.ones((6, 3, *directions.shape[:-1]), directions.dtype)
    for degree in range(1, 6):
        powers[degree] = powers[degree - 1] * np.moveaxis(directions, -1, 0)
    x, y, z = powers.swapaxes(0, 1)
    products: Array = x[_POWERS[:, 0]] * y[_POWERS[:, 1]] * z[_POWERS[:, 2]]
    return np.moveaxis(products, 0, -1)

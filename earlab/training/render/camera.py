"""Photographing a rendered person."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, Points, unit
from earlab.core.geometry import Ear, Side, ellipse_of_outline
from earlab.training.render.light import Light, reached
from earlab.training.render.person import RenderedPerson, linear
from earlab.training.render.raster import FAR, draw_strands, draw_triangles, in_front

_SUPERSAMPLE = 2


@dataclass(frozen=True, slots=True)
class Camera:
    """A distant camera that shows the point `aim` at the pixel `at`.

    Angles are in degrees. `yaw` is 0 from the front, 90 for the left profile and -90 for the
    right; a positive `pitch` looks down, and a positive `roll` turns the picture clockwise.
    """

    yaw: float
    pitch: float
    roll: float
    pixels_per_dm: float
    aim: tuple[float, float, float]
    at: tuple[float, float]

    def axes(self) -> Array:
        """Return, as columns, the directions of the picture's right, its up, and the camera."""
        turns = ((0, self.yaw, 0), (-self.pitch, 0, 0), (0, 0, self.roll))
        yaw, pitch, roll = (cv2.Rodrigues(np.radians(turn))[0] for turn in turns)
        axes: Array = (yaw @ pitch @ roll).astype(np.float32)
        return axes

    def project(self, points: Array) -> Array:
        """Return ``(x, y, depth)`` in pixels."""
        matrix = self.axes() * np.array([1, -1, 1], np.float32) * np.float32(self.pixels_per_dm)
        seen: Array = points @ matrix + ((*self.at, 0) - self.aim @ matrix).astype(np.float32)
        return seen


class Render(NamedTuple):
    """A picture, with where each vertex falls in it and whether it can be seen there."""

    image: Image
    points: Points
    visible: Array


def ear_vertices(person: RenderedPerson, side: Side) -> Array:
    """Return the indices of one ear's vertices."""
    outward = person.mesh.rest[:, 0] * (1 if side == "left" else -1)
    return np.flatnonzero((person.mesh.ear > 0.9) & (outward > 0))


def ear_in_view(person: RenderedPerson, view: Camera) -> Ear:
    """Return the exact ellipse of the ear nearer the camera."""
    side: Side = "left" if math.sin(math.radians(view.yaw)) > 0 else "right"
    outline = view.project(person.points[ear_vertices(person, side)])[:, :2]
    return Ear(*ellipse_of_outline(outline, view.roll).values(), side)


def photograph(person: RenderedPerson, view: Camera, light: Light, backdrop: Image) -> Render:
    """Draw the person over an RGB `backdrop`, which also sets the picture's size."""
    height, width = backdrop.shape[:2]
    size = width * _SUPERSAMPLE, height * _SUPERSAMPLE
    picture = cv2.resize(cv2.LUT(backdrop, linear(np.arange(256))), size)
    depth = np.full(picture.shape[:2], FAR, np.float32)
    axes = view.axes()
    key = unit(axes @ np.array(light.direction, np.float32))
    halfway = unit(key + axes[:, 2])
    tint = np.array([1 + light.warmth, 1, 1 - light.warmth], np.float32)

    seen = view.project(person.points) * _SUPERSAMPLE
    skin = _shade_skin(person, light, key, halfway) * tint
    draw_triangles(seen, person.mesh.triangles, skin, depth, picture)
    strands = view.project(person.hair.joints) * _SUPERSAMPLE
    hair = _shade_hair(person, light, key, halfway) * tint
    draw_strands(strands, hair, person.hair.opacity, depth, picture)

    picture = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    image = cv2.convertScaleAbs(cv2.pow(picture, 1 / 2.2), alpha=255)
    return Render(image, seen[:, :2] / _SUPERSAMPLE, in_front(seen, depth, 1) > 0.5)


def _shade_skin(person: RenderedPerson, light: Light, key: Array, halfway: Array) -> Array:
    mesh, normals, open_sky = person.mesh, person.normals, person.openness
    lit = mesh.average @ reached(person.points, normals, mesh.triangles, key, 2)
    direct = light.key * lit * (normals @ key).clip(0)
    # Red light travels furthest under the skin, and bounces most in its hollows.
    scattered = mesh.average @ (mesh.average @ direct)
    sky = light.sky * open_sky**1.6 * (0.95 + 0.25 * normals[:, 1])
    bounce = 0.24 * np.sqrt(open_sky) * (1 - open_sky)
    red = 0.3 * direct + 0.7 * scattered + sky + bounce
    diffuse = np.column_stack([red, direct + sky + 0.42 * bounce, direct + sky + 0.3 * bounce])
    off_peak = normals @ halfway - 1
    shine = (0.05 * np.exp(14 * off_peak) + 0.05 * np.exp(60 * off_peak)) * light.key * lit
    colours = person.colours * diffuse + ((shine + 0.02 * sky) * person.gloss)[:, None]
    return np.asarray(colours, np.float32)


def _shade_hair(person: RenderedPerson, light: Light, key: Array, halfway: Array) -> Array:
    joints = person.hair.joints
    outward = unit(joints - np.array([0, 7.4, 0.5], np.float32))
    along = unit(np.gradient(joints, axis=1))
    lit = light.key * (0.15 + 0.85 * outward @ key).clip(0)
    shine = lit * np.exp(-30 * (along @ halfway) ** 2)
    shade = person.hair.shade[..., None]
    glint = 0.03 + 0.5 * person.hair_colour
    colours = shade * ((lit + light.sky)[..., None] * person.hair_colour + shine[..., None] * glint)
    return np.asarray(colours, np.float32)

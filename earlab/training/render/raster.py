"""Drawing triangles and strands into a depth buffer.

Points are ``(x, y, depth)`` in pixels, and a larger depth is nearer.
"""

import math

import numpy as np

from earlab.core.arrays import Array
from earlab.core.jit import kernel

FAR = -1e9


@kernel
def draw_triangles(
    points: Array, triangles: Array, colours: Array, depth: Array, picture: Array
) -> None:
    """Draw the triangles that face the viewer. With no colour channels, only `depth` is drawn."""
    height, width = depth.shape
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        ax, ay = points[a, 0], points[a, 1]
        bx, by, cx, cy = points[b, 0] - ax, points[b, 1] - ay, points[c, 0] - ax, points[c, 1] - ay
        area = bx * cy - by * cx
        if area >= 0:
            continue
        top = max(0, math.ceil(ay + min(0, by, cy) - 0.5))
        bottom = min(height, math.floor(ay + max(0, by, cy) + 0.5))
        left = max(0, math.ceil(ax + min(0, bx, cx) - 0.5))
        right = min(width, math.floor(ax + max(0, bx, cx) + 0.5))
        for row in range(top, bottom):
            for col in range(left, right):
                x, y = col + 0.5 - ax, row + 0.5 - ay
                v, w = (x * cy - y * cx) / area, (bx * y - by * x) / area
                u = 1 - v - w
                if min(u, v, w) < -1e-4:
                    continue
                z = u * points[a, 2] + v * points[b, 2] + w * points[c, 2]
                if z > depth[row, col]:
                    depth[row, col] = z
                    for k in range(colours.shape[1]):
                        picture[row, col, k] = (
                            u * colours[a, k] + v * colours[b, k] + w * colours[c, k]
                        )


@kernel
def draw_strands(
    strands: Array, colours: Array, opacity: Array, depth: Array, picture: Array
) -> None:
    """Blend polylines ``[strand, joint, 3]`` over the picture wherever `depth` leaves them seen."""
    height, width = depth.shape
    for strand in range(strands.shape[0]):
        for joint in range(strands.shape[1] - 1):
            alpha = opacity[strand, joint]
            if alpha < 0.02:
                continue
            a, b = strands[strand, joint], strands[strand, joint + 1]
            steps = int(max(abs(b[0] - a[0]), abs(b[1] - a[1]))) + 1
            for step in range(steps):
                t = step / steps
                x, y = a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1])
                if not (0 <= x < width and 0 <= y < height):
                    continue
                row, col = int(y), int(x)
                if a[2] + t * (b[2] - a[2]) > depth[row, col]:
                    for k in range(colours.shape[2]):
                        colour = (1 - t) * colours[strand, joint, k]
                        colour += t * colours[strand, joint + 1, k]
                        picture[row, col, k] += alpha * (colour - picture[row, col, k])


@kernel
def in_front(points: Array, depth: Array, reach: int) -> Array:
    """Return, for each point, the share of the pixels within `reach` that do not hide it."""
    height, width = depth.shape
    shares = np.ones(len(points), np.float32)
    for index in range(len(points)):
        col, row = int(points[index, 0]), int(points[index, 1])
        if reach <= col < width - reach and reach <= row < height - reach:
            seen = 0
            for down in range(-reach, reach + 1):
                for across in range(-reach, reach + 1):
                    slack = 0.5 + abs(down) + abs(across)
                    seen += points[index, 2] + slack > depth[row + down, col + across]
            shares[index] = seen / (2 * reach + 1) ** 2
    return shares


@kernel
def vertex_normals(points: Array, triangles: Array) -> Array:
    """Return unit normals, averaged over each vertex's triangles by area."""
    normals = np.zeros_like(points)
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        for k in range(3):
            i, j = (k + 1) % 3, (k + 2) % 3
            part = (points[b, i] - points[a, i]) * (points[c, j] - points[a, j])
            part -= (points[b, j] - points[a, j]) * (points[c, i] - points[a, i])
            normals[a, k] += part
            normals[b, k] += part
            normals[c, k] += part
    for index in range(len(normals)):
        length = math.sqrt(normals[index, 0] ** 2 + normals[index, 1] ** 2 + normals[index, 2] ** 2)
        for k in range(3):
            normals[index, k] /= length + 1e-20
    return normals

"""Render the sample data again: ``python sample_data/render.py ANNY_WHEEL``."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np
import PIL.Image

from earlab.core.arrays import Image
from earlab.core.sample import Sample
from earlab.training.render.camera import Camera, ear_in_view, photograph
from earlab.training.render.light import Light, random_light
from earlab.training.render.mesh import HeadMesh
from earlab.training.render.person import RenderedPerson, make_person
from earlab.workspace.formats.manifest import write_manifest

FOLDER = Path(__file__).parent
FIRST_SEED = 1_000_000  # Far above the seeds that the shipped models learn from.
PEOPLE, IN_THE_CLIP, IN_THE_CASE = 24, 3, 10
# These subjects' own seeds give pointed ears, or ears too like another subject's.
REDRAWN = {6: 39, 22: 27, 23: 29, 25: 33}
WIDTH, HEIGHT, HEAD = 720, 800, (0, 7.15, 0.62)
GALLERY_YAWS = {"left": 88, "left-turned": 66, "right": -88, "right-turned": -66}
BYSTANDER_SEED, STRANGERS = FIRST_SEED + 100, 14  # With the gallery, enough for a population.
PROBE_YAWS = {3: 78, 7: 80, 10: -78, 14: 96, 18: -80, 22: 74, PEOPLE + 1: 82}


def portrait(
    person: RenderedPerson, yaw: float, path: Path, subject: str, seed: list[int]
) -> Sample:
    """Write one studio picture, and return its label."""
    rng = np.random.default_rng(seed)
    pose = yaw + rng.normal(0, 2), rng.normal(2, 3), rng.normal(0, 3)
    view = Camera(*pose, rng.uniform(235, 255), HEAD, (WIDTH / 2, HEIGHT / 2))
    wall = rng.uniform(165, 215) + rng.normal(0, 1) * np.array([-6, 0, 8])
    shades = wall * np.array([[1.05, 1.02], [0.92, 0.88]])[..., None]
    backdrop = cv2.resize(shades.astype(np.uint8), (WIDTH, HEIGHT))
    image = photograph(person, view, random_light(rng, spread=0.45), backdrop).image
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(image).save(path, quality=88, optimize=True)
    ear = ear_in_view(person, view)
    return Sample(path, subject, ear.side, ear)


def corridor_wall() -> Image:
    """Return what the door camera sees when nobody passes."""
    wall: Image = np.full((576, 1024, 3), (172, 174, 166), np.uint8)
    wall[430:], wall[:, 130:420], wall[:, 150:400] = (126, 130, 128), (96, 84, 72), (140, 118, 92)
    wall[90:300, 720:900] = (206, 208, 204)
    return cv2.GaussianBlur(wall, (0, 0), 5)


def corridor_frames(person: RenderedPerson, count: int = 48) -> Iterator[Image]:
    """Yield a walk past a door camera, blurred while the head turns."""
    rng, wall = np.random.default_rng(FIRST_SEED), corridor_wall()
    for t in np.linspace(0, 1, count):
        yaw = np.interp(t, (0, 0.25, 0.55, 0.75, 1), (28, 40, 82, 88, 120))
        at = 860 - 700 * t, 262 + 7 * np.sin(16 * t)
        view = Camera(yaw, 9, 2 * np.sin(9 * t), 135 + 25 * t, HEAD, at)
        frame = photograph(person, view, Light((0.5 - t, 0.8, 0.7)), wall).image
        frame = cv2.blur(frame, (round(1 + 14 * abs(t - 0.62)), 1))
        yield (frame + rng.normal(0, 2, (*frame.shape[:2], 1))).clip(0, 255).astype(np.uint8)


def passing_frames(
    person: RenderedPerson, bystander: RenderedPerson, count: int = 48
) -> Iterator[Image]:
    """Yield another walk in the evening, while somebody else leaves the other way."""
    rng, wall = np.random.default_rng(BYSTANDER_SEED), corridor_wall()
    for t in np.linspace(0, 1, count):
        light = Light((0.5 - t, 0.7, 0.8))
        at = 690 + 230 * t, 250 + 5 * np.sin(14 * t + 1)
        frame = photograph(bystander, Camera(-78 - 14 * t, 8, 0, 138, HEAD, at), light, wall).image
        yaw = np.interp(t, (0, 0.35, 0.65, 1), (76, 82, 86, 92))
        at = 400 - 240 * t, 268 + 6 * np.sin(16 * t)
        view = Camera(yaw, 7, 2 * np.sin(9 * t), 148 + 12 * t, HEAD, at)
        dim = 0.8 * photograph(person, view, light, frame).image
        yield (dim + rng.normal(0, 3, (*dim.shape[:2], 1))).clip(0, 255).astype(np.uint8)


def write_clip(frames: Iterable[Image], path: Path) -> None:
    """Write frames as H.264, at 12 frames a second."""
    path.parent.mkdir(exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=12, options={"crf": "23"})
        stream.width, stream.height = 1024, 576
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())


def write_case(mesh: HeadMesh) -> None:
    """Write the sample case's clip, and the strangers who fill out its population."""
    person = make_person(mesh, FIRST_SEED + IN_THE_CASE, warp=0.8, strands=60_000)
    bystander = make_person(mesh, BYSTANDER_SEED, warp=0.8, strands=60_000)
    write_clip(passing_frames(person, bystander), FOLDER / "case" / "two-people.mp4")
    strangers = []
    for number in range(1, STRANGERS + 1):
        seed, subject = BYSTANDER_SEED + number, f"N{number:02}"
        stranger = make_person(mesh, seed, warp=0.8, strands=60_000)
        path = FOLDER / "case" / "strangers" / f"{subject}.jpg"
        strangers.append(portrait(stranger, GALLERY_YAWS["left"], path, subject, [seed, 0]))
    write_manifest(FOLDER / "case" / "strangers.csv", strangers, force=True)


def write_gallery(mesh: HeadMesh) -> None:
    """Write the gallery, the probes, their manifests and the clip of one person."""
    gallery, probes = list[Sample](), list[Sample]()
    for number in range(1, PEOPLE + 2):
        seed, subject = FIRST_SEED + REDRAWN.get(number, number), f"R{number:02}"
        person = make_person(mesh, seed, warp=0.8, strands=60_000)
        for index, (name, yaw) in enumerate(GALLERY_YAWS.items() if number <= PEOPLE else ()):
            path = FOLDER / "gallery" / subject / f"{subject}-{name}.jpg"
            gallery.append(portrait(person, yaw, path, subject, [seed, index]))
        if number in PROBE_YAWS:
            path = FOLDER / "probes" / f"probe-{len(probes) + 1}.jpg"
            probes.append(portrait(person, PROBE_YAWS[number], path, subject, [seed, 9]))
        if number == IN_THE_CLIP:
            write_clip(corridor_frames(person), FOLDER / "case" / "corridor.mp4")
    write_manifest(FOLDER / "manifest.csv", gallery, force=True)
    write_manifest(FOLDER / "probes.csv", probes, force=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the anny wheel, or its mpfb2 folder")
    head_mesh = HeadMesh(parser.parse_args().source)
    write_gallery(head_mesh)
    write_case(head_mesh)

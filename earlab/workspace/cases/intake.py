"""Making exhibits: from a file, a clip's frame, an average of frames, or an enrolled ear."""

import hashlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import partial_file, write_atomically
from earlab.core.geometry import Ear
from earlab.core.imaging.kinds import is_clip
from earlab.core.imaging.load import encode_image, load_image
from earlab.core.normalize import normalize
from earlab.core.progress import Progress
from earlab.core.sample import Sample
from earlab.workspace.cases import files
from earlab.workspace.cases.exhibits import Custody, Exhibit, Role
from earlab.workspace.cases.stored import StoredCase
from earlab.workspace.gallery import GalleryEntry
from earlab.workspace.images import digest_file

if TYPE_CHECKING:
    from earlab.core.imaging.video import Clip


class Filing(NamedTuple):
    """Where a new exhibit belongs, with its `person` by label or name, and where it came from."""

    role: Role
    person: str | None = None
    custody: Custody = Custody()


def receive(
    case: StoredCase,
    sample: Sample,
    filing: Filing,
    progress: Progress,
    expected: str | None = None,
) -> Exhibit:
    """Copy in a file, whose SHA-256 may be `expected`, and choose the ear that `sample` means."""
    path = sample.image
    copy, sha256 = files.copy_in(path, case.folder, progress)
    try:
        if digest_file(copy).sha256 != sha256:
            raise FileError(path, "its copy differs from it: the disk is failing")
        if expected not in (None, sha256):
            raise FileError(path, "it changed while it was being read: try again")
        image, facts = _inspect(copy, path, progress)
        name = path.name.encode(errors="replace").decode()
        facts |= {"name": name, "sha256": sha256, "file": files.lasting_name(sha256, name)}
        return _enter(case, "receive", copy, image, sample, filing, facts)
    finally:
        copy.unlink(missing_ok=True)


def receive_enrolled(
    case: StoredCase, entry: GalleryEntry, person: str, progress: Progress
) -> Exhibit:
    """File an enrolled ear's photo or, if that has changed or gone, the gallery's own picture."""
    filing = Filing("reference", person, Custody(source=f"The gallery, as {entry.subject}"))
    photo = case.workspace.gallery.photo(entry)
    if photo.state == "unchanged":
        return receive(case, entry.sample, filing, progress, entry.sha256)
    facts = {
        "name": f"Stored picture of {entry.image.name.encode(errors='replace').decode()}",
        "decoder": files.IMAGE_DECODER,
        "stand_in": f"{photo.notice}. The enrolled photo had the SHA-256 {entry.sha256}",
    }
    return _enter_pixels(case, "receive", photo.pixels, photo.ear, filing, facts)


def derive(
    case: StoredCase,
    label: str,
    clip: "Clip",
    image: Image,
    ear: Ear | None,
    source: dict[str, Any],
    person: str | None,
) -> Exhibit:
    """File a clip's frame or, if the `source` facts list `frames`, their average."""
    from earlab.core.imaging.video import DECODER

    parent = case.record.exhibit(label)
    if ear and source["track"] is not None:  # A track's ellipses are quick, rough ones.
        ear = case.workspace.locator().refit(image, ear).ear
    if frames := source.get("frames"):
        name = f"Average of {len(frames)} frames, {min(frames)} to {max(frames)}, of {label}"
    else:
        name = f"Frame {source['index']} of {label}"
    if source["field"] != "whole":
        name += f", {source['field']} field"
    source = {"exhibit": label, "stated_aspect": clip.stated_aspect, **source}
    facts = {"name": name, "decoder": DECODER, "source": source}
    filing = Filing(parent.role, person or parent.person)
    return _enter_pixels(case, "average" if frames else "take frame", image, ear, filing, facts)


def _enter_pixels(
    case: StoredCase,
    action: str,
    image: Image,
    ear: Ear | None,
    filing: Filing,
    facts: dict[str, Any],
) -> Exhibit:
    data, copy = encode_image(image), partial_file(case.folder)
    sha256 = hashlib.sha256(data).hexdigest()
    try:
        write_atomically(copy, data)
        sample = Sample(copy, None, ear.side if ear else None, ear)
        facts = facts | {"sha256": sha256, "file": f"{sha256}.png"}
        return _enter(case, action, copy, image, sample, filing, facts)
    finally:
        copy.unlink(missing_ok=True)


def _enter(
    case: StoredCase,
    action: str,
    copy: Path,
    image: Image | None,
    sample: Sample,
    filing: Filing,
    facts: dict[str, Any],
) -> Exhibit:
    """Log an exhibit with its ear, and give its copy its lasting name, in one transaction."""
    from earlab.core.locate.selection import select_ear

    marking = None
    if image is not None:
        facts |= {"width": image.shape[1], "height": image.shape[0]}
        facts["pixels"] = files.pixel_hash(image)
        selection = select_ear(sample, image, case.workspace.locator())
        if selection.ear:
            tracked = facts.get("source", {}).get("track") is not None
            marking = ear_marking(
                case, image, selection.ear, "track" if tracked else selection.basis
            )
        elif selection.found:
            facts["ears_found"] = [asdict(ear) for ear in selection.found]
    if custody := {key: text for key, text in filing.custody._asdict().items() if text}:
        facts["custody"] = custody
    with case.workspace.store.transaction():
        if filing.person:
            facts["person"] = case.person(filing.person, filing.role).label
        label = f"{filing.role[0].upper()}{len(case.record.with_role(filing.role)) + 1}"
        case.log(action, label=label, role=filing.role, bytes=copy.stat().st_size, **facts)
        if marking:
            case.log("mark ear", exhibit=label, **marking)
        try:
            files.keep(copy, case.folder / facts["file"])
        except OSError as error:
            raise FileError(case.folder, f"cannot be written: {error.strerror}") from error
    return case.record.exhibit(label)


def ear_marking(case: StoredCase, image: Image, ear: Ear, basis: str) -> dict[str, Any]:
    """Return what the log keeps of an exhibit's ear, with the locator's view of its fit."""
    normalize(image, ear, 8)  # Refuses an ellipse outside the picture.
    locator = case.workspace.locator()
    if basis == "ellipse":
        ear = locator.assess(image, replace(ear, confidence=1.0))
    return {"ear": asdict(ear), "basis": basis, "locator": locator.id}


def _inspect(copy: Path, source: Path, progress: Progress) -> tuple[Image | None, dict[str, Any]]:
    """Decode the copy as the image or the clip that its content says it is."""
    try:
        if not is_clip(source):
            return load_image(copy), {"decoder": files.IMAGE_DECODER}
        from earlab.core.imaging.video import DECODER, Clip

        clip = Clip(copy, progress)
    except FileError as error:
        raise FileError(source, error.cause) from error
    except EarLabError as error:
        raise FileError(source, str(error)) from error
    video = {
        "codec": clip.codec,
        "streams": list(clip.streams),
        "mirrored": clip.mirrored,
        "interlaced": len(clip.fields) > 1,
        "first_index": clip.first_index,
    }
    size = dict(zip(("width", "height"), clip.size, strict=True))
    return None, size | {"frames": len(clip), "decoder": DECODER, "video": video}

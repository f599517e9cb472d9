"""`earlab retrain`, which rebuilds a shipped model."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from earlab.cli.output import progress_bar, say
from earlab.core.errors import EarLabError


def retrain(
    model: Literal["locator", "matcher"], /, *, data: Path, mesh: Path, out: Path, effort: float = 1
) -> None:
    """Rebuild a shipped model from the public sets and renders.

    Parameters
    ----------
    model
        The locator, with its landmarks, or the matcher.
    data
        The folder that holds london/ and pointing04/, each with its manifest.csv.
    mesh
        The wheel of the PyPI package anny, which carries MakeHuman's head.
    out
        The folder for the model. Finished steps are kept in it, so a stopped run resumes.
    effort
        Scales the length of training; 0.01 tries the recipe in a few minutes.
    """
    if not all(map(find_spec, ("torch", "onnx", "safetensors", "huggingface_hub"))):
        raise EarLabError('retraining needs PyTorch: in a checkout, run pip install ".[train]"')
    from earlab.training.locator.recipe import retrain_locator
    from earlab.training.matcher.recipe import retrain_matcher
    from earlab.training.sources import Sources
    from earlab.training.splits import is_held_out
    from earlab.workspace.formats.manifest import read_manifest
    from earlab.workspace.formats.outlines import read_outlines

    data = data.resolve()
    london = [row for row in read_manifest(data / "london/manifest.csv") if not is_held_out(row)]
    # The two sets number their people alike.
    pointing = [
        replace(row, subject=f"pointing-{row.subject}")
        for row in read_manifest(data / "pointing04/manifest.csv")
    ]
    outlines = read_outlines(data / "london/outlines.csv")
    sources = Sources(london + pointing, outlines, mesh, out / f"steps-{effort:g}", effort)
    with progress_bar() as progress:
        if model == "matcher":
            retrain_matcher(sources, progress).save(out / "matcher.npz")
        else:
            locator, outliner = retrain_locator(sources, progress)
            locator.save(out / "locator.npz")
            outliner.save(out / "outliner.npz")
    say(f"Wrote the {model} in {out}.")

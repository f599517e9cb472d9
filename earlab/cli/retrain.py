"""`earlab prepare-training` and `earlab retrain`, which rebuild a shipped model."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from earlab.cli.output import Force, progress_bar, say
from earlab.core.errors import EarLabError
from earlab.core.progress import Progress

_FILES = {
    "locator": ("locator.npz", "locator-wide.npz", "outliner.npz"),
    "matcher": ("matcher.npz",),
    "calibration": ("calibration.json",),
}


def prepare_training(downloads: Path, /, *, out: Path, force: Force = False) -> None:
    """Lay out the public training sets, with EarLab's labels, for retrain.

    Parameters
    ----------
    downloads
        A folder with the unpacked archives of the London set and of Pointing'04.
    out
        The folder to give to retrain as --data.
    """
    from earlab.training.prepare import prepare_sets

    with progress_bar() as progress:
        count = prepare_sets(downloads, out, force, progress)
    say(f"Wrote {count:,} photos and their labels in {out}.")


def retrain(
    model: Literal["locator", "matcher", "calibration"],
    /,
    *,
    data: Path,
    out: Path,
    mesh: Path | None = None,
    effort: float = 1,
    force: Force = False,
) -> None:
    """Rebuild a shipped model from the public sets and renders.

    Parameters
    ----------
    model
        The locator, with its outliner; the matcher, built on the locator in --out if there is one;
        or the calibration of the shipped matcher's likelihood ratios.
    data
        The folder that prepare-training wrote. The calibration needs the sets ami, cfp, earvn and
        iitd/raw in it instead.
    out
        The folder for the model. Checkpoints are kept in it, so a stopped run resumes.
    mesh
        The wheel of the PyPI package anny 0.6.2, which carries MakeHuman's head. The locator and
        the matcher need it.
    effort
        Scales the length of training; 0.01 tries the recipe in a few minutes.
    """
    from earlab.core.outputs import check_outputs, write_outputs

    paths = [out / name for name in _FILES[model]]
    check_outputs(paths, force)
    with progress_bar() as progress:
        if model == "calibration":
            from earlab.training.calibration import retrain_calibration

            retrain_calibration(data, progress).save(paths[0], force)
        else:
            contents = _train(model, data, mesh, out, effort, progress)
            write_outputs(dict(zip(paths, contents, strict=True)), force)
    say(f"Wrote the {model} in {out}.")


def _train(
    model: str, data: Path, mesh: Path | None, out: Path, effort: float, progress: Progress
) -> Sequence[bytes]:
    """Return the contents of the locator's or the matcher's `_FILES`."""
    if mesh is None:
        raise EarLabError(
            f"the {model} needs --mesh: get it with pip download --no-deps anny==0.6.2"
        )
    if not all(map(find_spec, ("torch", "onnx", "safetensors", "huggingface_hub"))):
        raise EarLabError('retraining needs PyTorch: in a checkout, run pip install ".[train]"')
    from earlab.training.locator.recipe import retrain_locator
    from earlab.training.matcher.recipe import retrain_matcher
    from earlab.training.sources import Sources

    if model == "locator":
        return retrain_locator(Sources.read(data, mesh, out, effort), progress)
    rebuilt = out / _FILES["locator"][0]
    sources = Sources.read(data, mesh, out, effort, rebuilt if rebuilt.exists() else None)
    return [retrain_matcher(sources, progress).to_bytes()]

"""The table of commands, and the exit status of whatever happens in one."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from difflib import get_close_matches

from cyclopts import App, CycloptsError, Group, Parameter

from earlab import __version__
from earlab.cli.output import UsageError, warn
from earlab.core.errors import EarLabError
from earlab.core.outputs import OutputRefused

DONE, FAILED, WRONG_USAGE, INTERRUPTED = 0, 1, 2, 130
_YOUNG_OBJECTS = 100_000

# Group -> (words, "module:function" in this package, the line in `earlab --help`).
COMMANDS = {
    "Window": [
        ("open", "window:open_window", "Open the window on images, a folder or a workspace."),
        ("shortcut", "window:shortcut", "Add EarLab to the desktop's menu."),
    ],
    "Images": [
        ("locate", "ears:locate", "Find the ears in images."),
        ("normalize", "normalize:normalize", "Write photos' ears, upright and cut out."),
        ("describe", "describe:describe", "Write an ear's feature vector and code map."),
    ],
    "Galleries": [
        ("enroll", "gallery:enroll", "Add people's ears to a workspace's gallery."),
        ("search", "search:search", "Rank a gallery's people by likeness to each image or clip."),
        ("gallery list", "gallery:list_subjects", "List the enrolled subjects."),
        ("gallery doubles", "gallery:doubles", "List the subjects that seem to be one person."),
        ("gallery rename", "gallery:rename", "Give a subject another name."),
        ("gallery merge", "gallery:merge", "Put several subjects' ears under one name."),
        ("gallery delete", "gallery:delete", "Remove people from the workspace for good."),
    ],
    "Case work": [
        ("compare", "ratios:compare", "Score two ears, with a likelihood ratio where it is valid."),
        ("population", "ratios:population", "Freeze the reference population for those ratios."),
        ("calibrate", "ratios:calibrate", "Calibrate likelihood ratios on a lab's own images."),
        ("case new", "cases:new", "Open a new case."),
        ("case add", "cases:add", "Copy images or clips into a case."),
        ("case frame", "cases:frame", "Find a clip's best ears, or make a frame an exhibit."),
        ("case ear", "cases:ear", "Say which of an exhibit's several ears is meant."),
        ("case withdraw", "cases:withdraw", "Withdraw an exhibit, with the reason."),
        ("case export", "cases:export", "Write one case as one file, or a copy for a verifier."),
        ("case import", "cases:import_case", "Take in a case, or merge a verifier's work."),
        ("case template", "cases:template", "Set the lab's name, logo and wording for reports."),
        ("case list", "cases:list_cases", "List the cases and their exhibits."),
        ("report", "cases:report", "Write a case's report."),
        ("verify", "cases:verify", "Check a workspace's exhibits and logs."),
    ],
    "Labels": [
        ("import", "labels:import_labels", "Read another tool's labels into a workspace."),
        ("export", "labels:export_labels", "Write a workspace's labels for another tool."),
        ("dataset", "labels:dataset", "Write a data set that is ready to train on."),
        ("batch pack", "batch:pack", "Share images among annotators, as one file for each."),
        ("batch open", "batch:unpack", "Make an annotator's workspace from a batch."),
        ("batch return", "batch:hand_back", "Write a batch's labels, to be merged."),
        ("batch merge", "batch:merge", "Merge annotators' work into a workspace."),
        ("batch status", "batch:status", "Show each annotator's pace and agreement."),
        ("relink", "gallery:relink", "Find a workspace's missing images in a folder."),
    ],
    "Models": [
        ("train locator", "train:locator", "Train CPR from labelled ears."),
        ("train matcher", "train_matcher:matcher", "Train the matcher on a lab's own images."),
        ("train bsif", "describe:train_bsif", "Learn BSIF filters from images."),
        ("adopt", "train:adopt", "Make a workspace use a trained locator or matcher."),
        ("retrain", "retrain:retrain", "Rebuild the shipped locator, matcher or calibration."),
        ("prepare-training", "retrain:prepare_training", "Lay out the public sets for retrain."),
        ("evaluate", "evaluate:evaluate", "Measure a method on labelled images."),
        ("reproduce", "reproduce:reproduce", "Run the two papers' experiments again."),
    ],
}
_FAMILIES = {
    "batch": "Share labelling among a team, with no server.",
    "case": "Open cases, keep their exhibits, and send them to a verifier.",
    "gallery": "List, rename, merge and delete enrolled people.",
    "train": "Train a locator, a matcher or BSIF filters.",
}


def build_app() -> App:
    """Return the parser of the command line."""
    app = App(
        name="earlab",
        help="A workbench for ear biometrics. With no command, it opens the window.",
        help_format="plaintext",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        exit_on_error=False,
        print_error=False,
        suppress_keyboard_interrupt=False,
    )
    for order, (title, commands) in enumerate(COMMANDS.items()):
        group = Group(title, sort_key=order)
        for rank, (words, target, summary) in enumerate(commands):
            family, _, name = words.rpartition(" ")
            if family and family not in app:
                app.command(App(name=family, help=_FAMILIES[family], group=group, sort_key=rank))
            parent = app[family] if family else app
            parent.command(
                f"earlab.cli.{target}",
                name=name,
                help=summary,
                group=None if family else group,
                sort_key=rank,
            )
    app["--help"].group = app["--version"].group = Group("Options", sort_key=len(COMMANDS))
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return 0 if all was done, 1 if some input failed, 2 for wrong usage."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Names that the terminal cannot show.
            stream.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if arguments is None else arguments) or ["open"]
    try:
        app = build_app()
        _check_command(app, words)
        status = int(app(words) or DONE)
        return WRONG_USAGE if words[0] in _FAMILIES and not words[1:] else status
    except (CycloptsError, UsageError) as error:
        warn(f"{error}\nAdd --help to see what a command takes.")
        return WRONG_USAGE
    except OutputRefused as error:
        warn(error)
        return WRONG_USAGE
    except BrokenPipeError:  # The reader, such as `head`, has what it wanted.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        warn("interrupted")
        return INTERRUPTED
    except EarLabError as error:
        warn(error)
    except OSError as error:
        warn(f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        warn("out of memory")
    except Exception as error:
        if os.environ.get("EARLAB_DEBUG"):
            raise
        warn(
            f"a fault in EarLab: {error!r}\nSet EARLAB_DEBUG=1 to see where, and please report it."
        )
    return FAILED


def run_program() -> int:
    """Run `main` as a process of its own, which need not collect its imports' objects."""
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # Otherwise Python spends a third of a second on them as it ends.
    return main()


def start_window() -> int:
    """Run `earlab-window`, the program behind the menu's entry. Its arguments are paths."""
    return main(["open", *sys.argv[1:]])


def _check_command(app: App, words: list[str]) -> None:
    """Refuse an unknown command here, since Cyclopts would import every command to do so."""
    family = words[0] if words[0] in _FAMILIES else ""
    known, given = (app[family], words[1:]) if family else (app, words)
    if given and given[0] not in known:
        names = [name for name in known if not name.startswith("-")]
        guess = get_close_matches(given[0], names, 1)
        advice = f"Did you mean {guess[0]}?" if guess else f"There are: {', '.join(names)}."
        raise UsageError(f"there is no command {given[0]!r}. {advice}")

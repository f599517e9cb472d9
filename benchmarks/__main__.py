"""Run every benchmark: ``python -m benchmarks --data FOLDER``."""

import subprocess
import sys

from benchmarks.sets import data_folder

ACCURACY = (
    "locator",
    "locator_casework",
    "detectors",
    "matcher",
    "matcher_training",
    "ratios",
    "shortlist",
    "clip_search",
    "annotating_aids",
)
SPEED = (
    "locator_speed",
    "descriptors",
    "photos",
    "video",
    "gallery",
    "cases",
    "formats",
    "annotating",
    "annotating_team",
    "window",
)

if __name__ == "__main__":
    data, failed = data_folder(), False
    for topic in (*ACCURACY, *SPEED):
        print(f"\n{topic}", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{topic}", "--data", str(data)]
        failed |= subprocess.run(command, check=False).returncode != 0
    sys.exit(failed)

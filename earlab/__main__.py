"""`python -m earlab`."""

import sys

from earlab.cli.app import run_program

if __name__ == "__main__":
    sys.exit(run_program())

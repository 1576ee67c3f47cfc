"""The `opdiff` command of a pip installation, and `python -m opdiff`."""

import os
import sys

from .program import program


def main() -> None:
    # Workers must see this environment's packages, whether or not it is activated.
    os.environ["OPDIFF_PYTHON"] = os.environ.get("OPDIFF_PYTHON") or sys.executable
    # Reproduce lines start with this name.
    name = str(program()) if __name__ == "__main__" else sys.argv[0]
    os.execv(program(), [name, *sys.argv[1:]])


if __name__ == "__main__":
    main()

"""Where the opdiff to measure is: the one in OPDIFF_PROGRAM, the bundle's, or the checkout's build."""

import os
from pathlib import Path

HERE = Path(__file__).resolve().parent
OWN = HERE.parent / ("build/opdiff" if (HERE.parent / "CMakeLists.txt").exists() else "bin/opdiff")
PROGRAM = Path(os.environ.get("OPDIFF_PROGRAM") or OWN).resolve()
CASES = PROGRAM.parents[1] / "share/opdiff/cases"
PACKAGES = PROGRAM.parents[1] / "lib/opdiff/python"

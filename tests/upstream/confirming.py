"""What the scripts share. Each check returns what the library gave and what is right."""

import os
import signal

import numpy as np


def confirm(*checks):
    """A check runs in a child, since it may crash."""
    for check in checks:
        if (child := os.fork()) == 0:
            try:
                actual, right, *tolerance = check()
                fine = np.allclose(actual, right, rtol=(tolerance or [1e-3])[0], atol=0, equal_nan=True)
                outcome = "not seen" if fine else f"{np.ravel(actual)[:6]}, and not {np.ravel(right)[:6]}"
            except Exception as error:
                outcome = f"raises {error!r:.110}"
            print(f"{check.__name__}: {outcome}", flush=True)
            os._exit(0)
        if os.WIFSIGNALED(status := os.waitpid(child, 0)[1]):
            print(f"{check.__name__}: {signal.Signals(os.WTERMSIG(status)).name}", flush=True)

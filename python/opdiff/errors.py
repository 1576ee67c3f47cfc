"""The two ways in which a kernel says no."""


class Unsupported(Exception):
    """This kernel does not do that, so the result is a skip. While its file loads: it cannot run here."""


class Invalid(ValueError):
    """The arguments break the op's contract."""


def supported_if(holds: object, otherwise: str) -> None:
    if not holds:
        raise Unsupported(otherwise)

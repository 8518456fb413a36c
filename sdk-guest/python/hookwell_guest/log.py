"""Words for the author and the admin, shown by `hookwell test` and `dev`. None reach a model."""

from ._host import diagnostics


def debug(message: str) -> None:
    diagnostics.log(diagnostics.Level.DEBUG, message)


def info(message: str) -> None:
    diagnostics.log(diagnostics.Level.INFO, message)


def warn(message: str) -> None:
    diagnostics.log(diagnostics.Level.WARN, message)


def error(message: str) -> None:
    diagnostics.log(diagnostics.Level.ERROR, message)

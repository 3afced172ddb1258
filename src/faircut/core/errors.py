"""Exceptions and warnings of the public API."""


class FaircutError(Exception):
    """Base class of errors whose message is intended for the user."""


class InputError(FaircutError, ValueError):
    """The data or a parameter is invalid. The message names the cause."""


class CancelledError(FaircutError):
    """The run was stopped by :meth:`faircut.RunContext.cancel`."""


class FaircutWarning(UserWarning):
    """Base class of warnings about a result."""


class ConvergenceWarning(FaircutWarning):
    """The eigensolver stopped before it reached its tolerance."""


class BalanceWarning(FaircutWarning):
    """``min_balance`` could not be met. The message names the cause."""

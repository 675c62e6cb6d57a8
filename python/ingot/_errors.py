"""One exception for each kind of failure that the compiler tells apart."""


class Error(Exception):
    """The base of all of Ingot's exceptions."""


class InvalidError(Error, ValueError):
    """A model, a bundle or an input breaks the rules of its format."""


class UnsupportedError(Error):
    """The input is valid, but Ingot cannot handle it."""


class ExternalError(Error, OSError):
    """A file or an outside program failed."""


class UsageError(Error, TypeError, ValueError):
    """The arguments are wrong, whatever the model holds."""


class InternalError(Error):
    """A fault in Ingot."""

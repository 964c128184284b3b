"""The errors that Tradelore raises. A block is a result, never one of these."""


class TradeloreError(Exception):
    """Base of every error that Tradelore raises on purpose."""


class InputError(TradeloreError, ValueError):
    """A value, file or setting is wrong. The message names it and the fix; nothing was written."""


class NotFoundError(TradeloreError, LookupError):
    """The book holds no such record."""


class ConflictError(TradeloreError):
    """An id was used before with other terms."""


class TradeStateError(TradeloreError):
    """The trade's state does not allow the command, such as closing a closed trade."""


class ForbiddenError(TradeloreError):
    """The caller's token is missing or revoked, or its role does not allow this."""


class BrokerError(TradeloreError):
    """A broker or an exchange did not answer as it should. Trying again later may work."""


class BookError(TradeloreError):
    """The book cannot be used: missing, locked, damaged, full, or from a newer version."""

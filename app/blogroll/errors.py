"""Failures that a user can act on. The command line prints them; the API renders them as problems."""


class BlogrollError(Exception):
    """A failure whose message names the cause in one line."""

    status = 500

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class UnauthorizedError(BlogrollError):
    status = 401


class ForbiddenError(BlogrollError):
    status = 403


class NotFoundError(BlogrollError):
    status = 404


class ConflictError(BlogrollError):
    status = 409


class TooLargeError(BlogrollError):
    status = 413


class InvalidError(BlogrollError):
    status = 422


class UnavailableError(BlogrollError):
    """A dependency is down or busy, and trying again later may work."""

    status = 503

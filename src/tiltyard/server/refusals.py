"""A request that the contest's rules do not allow."""

from http import HTTPStatus

from tiltyard.core.errors import InputError


class RefusedError(InputError):
    """A refusal whose message is shown to the visitor. `retry_after` is in seconds."""

    def __init__(self, status: HTTPStatus, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


def require_text(what: str, text: str, most: int) -> str:
    """Return what someone has typed, unless it is empty, too long, or holds control codes."""
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= most or not text.replace("\n", "").replace("\t", "").isprintable():
        message = f"Give {what} of 1 to {most:,} characters, without control characters."
        raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, message)
    return text

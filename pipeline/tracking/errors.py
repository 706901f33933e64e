"""MLflow's errors, sorted by what can be done about them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.base.errors import MunseoError, TransientError
from pipeline.tracking.address import without_password

_MAX_REASON_LENGTH = 300
_INVALID_REQUEST_CODES = ("INVALID_PARAMETER_VALUE", "RESOURCE_DOES_NOT_EXIST", "RESOURCE_ALREADY_EXISTS")


class StoreUnavailable(TransientError):
    """The store is down or frozen, and may come back."""

    def __init__(self, reason: str) -> None:
        self.cause = f"The MLflow store does not answer ({reason})."
        remedy = "Nothing is lost: run again when it is back. Check MLFLOW_TRACKING_URI, if you have set it."
        super().__init__(self.cause, remedy)


class AccessDenied(MunseoError):
    """The server doesn't know the user, or doesn't allow them this."""


class NotSignedIn(AccessDenied):
    """HTTP 401."""

    def __init__(self) -> None:
        super().__init__(
            "The MLflow server did not accept your credentials (HTTP 401).",
            "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN.",
        )


class Forbidden(AccessDenied):
    """HTTP 403."""

    def __init__(self, subject: str, remedy: str) -> None:
        user = os.environ.get("MLFLOW_TRACKING_USERNAME") or "you"
        super().__init__(f"The MLflow server denies {user} access to {subject} (HTTP 403).", remedy)


class InvalidRequest(MunseoError):
    """The request names something that is gone, or holds a value that MLflow doesn't take."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"MLflow refused a request ({reason}).")


@contextmanager
def translated_errors(
    subject: str = "this workspace's runs or models", remedy: str = "Ask its administrator for permission."
) -> Iterator[None]:
    """Raise the errors of MLflow's client as one of the classes above.

    Args:
        subject: What the block works on, for the message of a 403.
        remedy: What the user can do about a 403.
    """
    import mlflow
    import requests

    try:
        yield
    except (mlflow.MlflowException, requests.RequestException) as error:
        if isinstance(error, mlflow.MlflowException):
            status = error.get_http_status_code()
        else:  # the server's artifact proxy is asked through `requests` itself
            status = getattr(error.response, "status_code", None)
        reason = without_password(" ".join(str(error).split()))[:_MAX_REASON_LENGTH]
        if status == 401:
            raise NotSignedIn from None
        if status == 403:
            raise Forbidden(subject, remedy) from None
        if getattr(error, "error_code", None) in _INVALID_REQUEST_CODES:
            raise InvalidRequest(reason) from None
        raise StoreUnavailable(reason) from None

"""The installation's own access to S3, with the credentials that AWS's usual places give this process."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from airflow_nova.errors import NotConfiguredError, UnavailableError
from airflow_nova.providers.extras import needs_extra

if TYPE_CHECKING:
    from boto3 import Session
    from mypy_boto3_s3 import S3Client


def split_location(location: str) -> tuple[str, str]:
    """The bucket, and a prefix that is empty or ends in a slash."""
    bucket, _, prefix = location.removeprefix("s3://").partition("/")
    return bucket, f"{prefix.strip('/')}/".lstrip("/")


@contextmanager
def s3_client(endpoint: str, subject: str, unusable: str = "S3 is not configured") -> Iterator[S3Client]:
    """boto3's errors leave as Nova's, opening with `subject`, or with `unusable` if a setting is wrong."""
    with needs_extra("s3", f"{unusable}: a bucket"):
        from boto3 import Session
        from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
    try:
        with _making(os.getpid()):
            client = _client(Session, endpoint, os.getpid(), os.environ.get("AWS_ACCESS_KEY_ID"))
    except (BotoCoreError, ValueError) as error:
        raise NotConfiguredError(f"{unusable}: {error}") from None
    try:
        yield client
    except NoCredentialsError:
        _client.cache_clear()  # A client never looks for them again.
        raise NotConfiguredError(f"{unusable}: this machine has no AWS credentials") from None
    except ClientError as error:
        # Only the code, as the message may name the server's own account.
        raise UnavailableError(f"{subject} refused: {error.response.get('Error', {}).get('Code')}") from error
    except BotoCoreError as error:
        raise UnavailableError(f"{subject} did not answer: {type(error).__name__}") from error


@cache
def _making(process: int) -> threading.Lock:
    """A client costs a tenth of a second, which threads that start together should spend once."""
    return threading.Lock()


@cache
def _client(session: type[Session], endpoint: str, process: int, key_id: str | None) -> S3Client:
    """One for each process, since a forked task must not share its parent's sockets, and for each key."""
    from botocore.config import Config

    config = Config(
        connect_timeout=3,
        read_timeout=5,
        retries={"mode": "standard", "total_max_attempts": 2},
        max_pool_connections=50,
        # Many other stores refuse the trailing checksums that boto3 sends by default.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    return session().client("s3", endpoint_url=endpoint or None, config=config)

"""The bucket that an `s3` connection names."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import boto3
from botocore import exceptions
from botocore.config import Config

from airflow_nova.errors import ConfigError, NovaError, UnavailableError
from airflow_nova.providers.egress import checked_address, url_host
from airflow_nova.resources.connection import Connection

if TYPE_CHECKING:
    from botocore.awsrequest import AWSPreparedRequest
    from mypy_boto3_s3 import S3Client

_AUTH_METHODS = ("iam_credentials", "instance_profile")
_PASSING = ("RequestTimeout", "SlowDown", "NoSuchUpload")
_NETWORK_ERRORS = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError)


class Bucket:
    """A pickled copy makes its own client."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._subject = f"connection {connection.name}"
        self.name = connection.config.get("bucket", "")
        if not self.name:
            raise ConfigError(f"{self._subject} has no bucket; add one")
        self._credentials = self._own_credentials()

    def __reduce__(self) -> tuple[Any, ...]:
        return Bucket, (self._connection,)

    @property
    def identity(self) -> str:
        """On Amazon a bucket's name is enough. Two other stores may each have a bucket of one name."""
        place = urlsplit(self._connection.config.get("endpoint", "")).netloc.rpartition("@")[2].lower()
        return f"s3://{self.name}" + (f"@{place}" if place and not place.endswith(".amazonaws.com") else "")

    @cached_property
    def client(self) -> S3Client:
        config = self._connection.config
        settings = Config(  # type: ignore[call-arg]
            s3={"addressing_style": "path" if config.get("pathStyle", "").lower() == "true" else "auto"},
            connect_timeout=10,
            retries={"mode": "standard", "max_attempts": 4},
            # Else the machine's AWS settings could send the connection's keys elsewhere.
            ignore_configured_endpoint_urls=True,
            defaults_mode="standard",  # type: ignore[arg-type]
            # Many other stores refuse the trailing checksums that boto3 sends by default.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        try:
            session = boto3.Session(region_name=config.get("region") or "us-east-1", **self._credentials)
            client = session.client("s3", endpoint_url=config.get("endpoint") or None, config=settings)
        except (ValueError, exceptions.BotoCoreError):
            raise ConfigError(f"{self._subject}: its endpoint or region is not valid; check both") from None
        client.meta.events.register("before-send.s3", self._use_checked_address)
        return client

    def _use_checked_address(self, request: AWSPreparedRequest, **_: Any) -> None:
        """With TLS the name stays, as no other server has a certificate for it."""
        url = urlsplit(request.url)
        if url.scheme == "http" and (address := checked_address(self._connection, url.hostname or "")):
            port = "" if url.port in (None, 80) else f":{url.port}"
            request.headers["Host"] = url_host(url.hostname or "") + port  # As it was signed.
            request.url = url._replace(netloc=url_host(address) + port).geturl()

    def _own_credentials(self) -> dict[str, Any]:
        """With none, boto3 would take the machine's."""
        secret, method = (
            self._connection.secret,
            self._connection.config.get("authMethod") or _AUTH_METHODS[0],
        )
        if method not in _AUTH_METHODS:
            raise ConfigError(
                f"{self._subject} has the authMethod {method!r}; use {' or '.join(_AUTH_METHODS)}"
            )
        if method == "instance_profile":
            return {}
        # In a connection's URL, the key's id is not known for a secret.
        key_id = secret.get("accessKeyId") or self._connection.config.get("accessKeyId")
        if not (key_id and secret.get("secretAccessKey")):
            raise ConfigError(
                f"{self._subject} lacks accessKeyId or secretAccessKey; add both, or set "
                "`authMethod: instance_profile` to use this machine's own credentials"
            )
        return {
            "aws_access_key_id": key_id,
            "aws_secret_access_key": secret["secretAccessKey"],
            "aws_session_token": secret.get("sessionToken") or None,
        }

    @contextmanager
    def translated(self, subject: str) -> Iterator[None]:
        """boto3's errors leave as Nova's, opening with `subject`."""
        try:
            yield
        except exceptions.ClientError as error:
            raise self._refusal(error, subject) from None
        except _NETWORK_ERRORS as error:
            raise UnavailableError(
                f"{subject}: the bucket {self.name} did not answer ({type(error).__name__}); "
                "check the connection's endpoint, and run again"
            ) from None
        except exceptions.BotoCoreError as error:
            raise ConfigError(f"{subject}: {' '.join(str(error).split())}") from None

    def _refusal(self, error: exceptions.ClientError, subject: str) -> NovaError:
        # The store's own sentence may quote the key's id or the session token.
        code, status = code_of(error), error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
        message = f"{subject}: the bucket {self.name} answered {error.operation_name} with {code}"
        if status >= 500 or status == 429 or code in _PASSING:
            return UnavailableError(f"{message}; run again")
        return ConfigError(f"{message}; check the connection's bucket, region and keys, and what they may do")


def code_of(error: exceptions.ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")

"""The files of an SFTP server, as remote files. It must show the host key that the connection pins."""

from __future__ import annotations

import io
import socket
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import PurePosixPath
from typing import BinaryIO

import paramiko

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.providers.connection_fields import port_of
from airflow_nova.providers.egress import checked_address
from airflow_nova.providers.files.remote import open_remote
from airflow_nova.resources.connection import Connection

_WAIT_SECONDS = 30
_REQUESTS_AT_ONCE = 256
_MOST_DEPTH = 64


class SftpFiles:
    """Signs in with the connection's own password or key: no agent, and nothing from the machine's home."""

    downloads_at_once = 1

    def __init__(self, connection: Connection) -> None:
        self._fields, self._subject = connection.config | connection.secret, f"connection {connection.name}"
        self._root = PurePosixPath(self._fields.get("path", "."))
        with ExitStack() as cleanup, self._translated(self._subject):
            self._client = self._connect(connection, cleanup)
            self._cleanup = cleanup.pop_all()

    def close(self) -> None:
        self._cleanup.close()

    def listing(self, pattern: str) -> dict[str, str]:
        path = PurePosixPath(pattern)
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise ConfigError(
                f"`files` is {pattern!r}; give a pattern below the `path` of the {self._subject}"
            )
        with self._translated(f"{self._subject}, {pattern}"):
            return dict(sorted(self._walk(PurePosixPath(), path.parts)))

    def download(self, name: str, version: str, into: BinaryIO) -> None:
        path = str(self._root / name)
        with self._translated(f"{self._subject}, {name}"), suppress(FileNotFoundError):
            size = self._client.getfo(path, into, max_concurrent_prefetch_requests=_REQUESTS_AT_ONCE)
            after = self._client.stat(path)
            if _version(after) == version and size == after.st_size:
                return
        raise UnavailableError(f"{name}: it changed while the load ran; run again")

    def _walk(self, folder: PurePosixPath, parts: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Lists only the folders that the pattern leads through. `**` follows no link, which could loop."""
        part, rest = parts[0], parts[1:]
        if len(folder.parts) > _MOST_DEPTH:
            raise ConfigError(f"{self._subject} has folders more than {_MOST_DEPTH} deep; narrow `files`")
        if part == "**" and rest:
            yield from self._walk(folder, rest)
        for entry in self._client.listdir_attr(str(self._root / folder)):
            path = folder / entry.filename
            if not fnmatchcase(entry.filename, part):
                continue
            is_link = stat.S_ISLNK(entry.st_mode)
            found = self._client.stat(str(self._root / path)) if is_link and part != "**" else entry
            if stat.S_ISDIR(found.st_mode) and (rest or part == "**"):
                yield from self._walk(path, parts if part == "**" else rest)
            elif stat.S_ISREG(found.st_mode) and not rest:
                yield str(path), _version(found)

    def _connect(self, connection: Connection, cleanup: ExitStack) -> paramiko.SFTPClient:
        fields = self._fields
        if not (fields.get("host") and fields.get("user")):
            raise ConfigError(f"{self._subject} needs a host and a user")
        address = (checked_address(connection, fields["host"]) or fields["host"], port_of(connection, 22))
        transport = paramiko.Transport(
            cleanup.enter_context(socket.create_connection(address, _WAIT_SECONDS))
        )
        cleanup.callback(transport.close)
        transport.start_client(timeout=_WAIT_SECONDS)
        key = transport.get_remote_server_key()
        if key.fingerprint not in fields.get("hostKey", "").replace(",", " ").split():
            raise ConfigError(
                f"{self._subject}: the server's {key.get_name()} key is {key.fingerprint}, which "
                "config.hostKey does not list; have its owner confirm it before you put it there"
            )
        if "privateKey" in fields:
            transport.auth_publickey(fields["user"], self._private_key())
        else:
            transport.auth_password(fields["user"], fields.get("password", ""))
        client = paramiko.SFTPClient.from_transport(transport)
        client.get_channel().settimeout(_WAIT_SECONDS)
        return client

    def _private_key(self) -> paramiko.PKey:
        for kind in (paramiko.Ed25519Key, paramiko.ECDSAKey, paramiko.RSAKey):
            with suppress(paramiko.SSHException, ValueError):
                text = io.StringIO(self._fields["privateKey"])
                return kind.from_private_key(text, self._fields.get("passphrase"))
        raise ConfigError(
            f"secret.privateKey of the {self._subject} is no Ed25519, ECDSA or RSA key, "
            "or its passphrase is wrong"
        )

    @contextmanager
    def _translated(self, subject: str) -> Iterator[None]:
        try:
            yield
        except paramiko.AuthenticationException:
            raise ConfigError(f"{subject}: the server refused the user; check the password or key") from None
        except (FileNotFoundError, PermissionError) as error:
            raise ConfigError(f"{subject}: {error.strerror}; check `path` and the user's rights") from None
        except UnicodeDecodeError:
            raise ConfigError(f"{subject}: a file's name is not UTF-8; rename it") from None
        except (paramiko.SSHException, paramiko.SFTPError, EOFError, OSError) as error:
            raise UnavailableError(f"{subject}: the transfer failed ({error})") from None


def _version(found: paramiko.SFTPAttributes) -> str:
    return f"{found.st_size} bytes at {found.st_mtime}"


open_source = partial(open_remote, SftpFiles)

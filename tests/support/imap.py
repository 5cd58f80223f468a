"""Dovecot on loopback, with a certificate of its own. Any user name signs in with the one password."""

import getpass
import grp
import ipaddress
import os
import pwd
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from imapclient import IMAPClient

from airflow_nova.resources.connection import Connection
from tests.support.servers import free_port, missing_server

PASSWORD = "open-sesame-91"
_CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <{folder}/cert.pem
ssl_key = <{folder}/key.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
default_login_user = {login}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
mail_location = maildir:~/mail
mail_fsync = never
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={folder}/homes/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {plain_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
"""


@dataclass
class Dovecot:
    port: int
    plain_port: int
    certificate: str

    @contextmanager
    def account(self):
        """A new, empty one, as its owner's mail program has it. `.connection` is Nova's way to it."""
        user = uuid.uuid4().hex
        trust = ssl.create_default_context(cadata=self.certificate)
        with IMAPClient("127.0.0.1", self.port, ssl_context=trust, timeout=30) as client:
            client.login(user, PASSWORD)
            client.connection = Connection(
                name="mail",
                type="imap",
                config={"host": "127.0.0.1", "port": str(self.port)},
                secret={"user": user, "password": PASSWORD, "caCertificate": self.certificate},
            )
            yield client


def mail(subject, text="Hello", **headers):
    message = EmailMessage()
    usual = {"From": "Ada <ada@example.com>", "Date": "Tue, 06 May 2025 12:00:00 +0200", "Subject": subject}
    for name, value in (usual | headers).items():
        message[name] = value
    message.set_content(text)
    return message


@contextmanager
def running_dovecot():
    program = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        missing_server("Dovecot is not installed; install dovecot-imapd")
    # Not pytest's folder, which the user that root's Dovecot turns into cannot enter.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder, is_root = Path(name), os.getuid() == 0
        owner = pwd.getpwnam("dovecot" if is_root else getpass.getuser())
        os.chown(folder, owner.pw_uid, owner.pw_gid)
        folder.chmod(0o755)
        server = Dovecot(free_port(), free_port(), _certify(folder))
        people = {
            "user": owner.pw_name,
            "login": "dovenull" if is_root else owner.pw_name,
            "uid": owner.pw_uid,
        }
        config = _CONFIG.format(
            folder=folder,
            password=PASSWORD,
            gid=owner.pw_gid,
            group=grp.getgrgid(owner.pw_gid).gr_name,
            **people,
            **vars(server),
        )
        (folder / "config").write_text(config)
        with subprocess.Popen([program, "-F", "-c", folder / "config"]) as process:
            try:
                _wait_for(server.port, process)
                yield server
            finally:
                process.terminate()


def _wait_for(port, process):
    while process.poll() is None:
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
    raise RuntimeError(f"Dovecot did not start on port {port}; its reason is in the captured stderr")


def _certify(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=Test mail")
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(address, critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    (folder / "cert.pem").write_bytes(certificate.public_bytes(pem))
    return certificate.public_bytes(pem).decode()

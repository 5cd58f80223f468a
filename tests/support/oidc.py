"""Glewlwyd, an OpenID Connect provider, on loopback. It can be killed and started again."""

import json
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from tests.support.daemon import Daemon
from tests.support.servers import free_port, missing_server

WEB_CLIENT, CLI_CLIENT, ADMIN_GROUP = "nova-web", "nova-cli", "nova-admins"
PASSWORD = "password"
SECRET = "client-secret"
_SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
_CONFIG = """
port={port}
bind_address="127.0.0.1"
external_url="{url}"
login_url="login.html"
api_prefix="api"
log_mode="console"
log_level="INFO"
cookie_secure=0
admin_scope="g_admin"
profile_scope="g_profile"
user_module_path="/usr/lib/glewlwyd/user"
client_module_path="/usr/lib/glewlwyd/client"
user_auth_scheme_module_path="/usr/lib/glewlwyd/scheme"
plugin_module_path="/usr/lib/glewlwyd/plugin"
hash_algorithm="SHA256"
database={{ type="sqlite3"; path="{database}"; }};
"""
_PROPERTIES = {"groups": "groups", "username": "preferred_username"}


class Glewlwyd:
    def __init__(self, binary, folder):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.issuer = f"{self.url}/api/oidc"
        self.keys = {}
        self.token_seconds = 3600
        self._log, config, database = folder / "server.log", folder / "server.conf", folder / "server.db"
        self.daemon = Daemon().set_up([binary, f"--config-file={config}"], self._log, self._answers)
        config.write_text(_CONFIG.format(port=port, url=self.url, database=database))
        with closing(sqlite3.connect(database)) as tables:
            tables.execute("PRAGMA synchronous = OFF")
            tables.executescript(_SCHEMA.read_text())
            for kind in ("user", "client"):
                table, column = f"g_{kind}_module_instance", f"g{kind[0]}mi_parameters"
                [(text,)] = tables.execute(f"SELECT {column} FROM {table}")
                parameters = json.loads(text) | {"pbkdf2-iterations": 1}
                parameters["data-format"]["groups"] = {"multiple": True, "read": True, "write": True}
                tables.execute(f"UPDATE {table} SET {column} = ?", [json.dumps(parameters)])
            tables.commit()

    @property
    def settings(self):
        return {
            "oidc_issuer": self.issuer,
            "oidc_client_id": WEB_CLIENT,
            "oidc_client_secret": SECRET,
            "oidc_cli_client_id": CLI_CLIENT,
            "oidc_admin_group": ADMIN_GROUP,
        }

    @property
    def environment(self):
        return {f"AIRFLOW__NOVA__{key.upper()}": value for key, value in self.settings.items()}

    def start(self):
        self.daemon.start()

    def stop(self):
        self.daemon.kill()

    def send_signal(self, number):
        self.daemon.process.send_signal(number)

    def set_up(self):
        self._new_key()
        self._admin("POST", "mod/plugin/", self._plugin())
        self._admin("POST", "client/", _client(WEB_CLIENT, ["code"], password=SECRET))
        self._admin("POST", "client/", _client(CLI_CLIENT, ["device_authorization", "refresh_token"]))

    def configure(self, new_key=False, token_seconds=3600):
        """A new key takes the old one's place."""
        self.token_seconds = token_seconds
        if new_key:
            self._new_key()
        self._admin("PUT", "mod/plugin/oidc", self._plugin())
        self._admin("PUT", "mod/plugin/oidc/reset")

    def allow_browsers_of(self, *servers):
        addresses = [f"{server}/auth/oidc/callback" for server in servers]
        self._admin(
            "PUT",
            f"client/{WEB_CLIENT}",
            _client(WEB_CLIENT, ["code"], password=SECRET, redirect_uri=addresses),
        )

    def add_user(self, name, *groups):
        self._admin("POST", "user/", _user(name, groups) | {"password": PASSWORD})
        return name

    def set_groups(self, name, *groups):
        self._admin("PUT", f"user/{name}", _user(name, groups))

    def add_service(self, name, *groups):
        """Signs in with its name and SECRET."""
        self._admin("POST", "client/", _client(name, ["client_credentials"], password=SECRET, groups=groups))
        return name

    def token(self, name):
        """An access token, as `nova login` would get it."""
        form = {"client_id": CLI_CLIENT, "scope": "openid"}
        device = self._post("device_authorization", form)
        self.approve(name, device["verification_uri_complete"], CLI_CLIENT)
        form |= {"grant_type": "urn:ietf:params:oauth:grant-type:device_code"}
        return self._post("token", form | {"device_code": device["device_code"]})["access_token"]

    def approve(self, name, address, client):
        """Does what a person does at that address in a browser, and returns where they are sent next."""
        with self._signed_in(name) as browser:
            browser.put(f"auth/grant/{client}", json={"scope": "openid"}).raise_for_status()
            return browser.get(f"{address}&g_continue").headers["location"]

    def _answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/config", trust_env=False)
        return None

    def _post(self, endpoint, form):
        return httpx.post(f"{self.issuer}/{endpoint}", data=form, trust_env=False).raise_for_status().json()

    @contextmanager
    def _signed_in(self, name):
        with httpx.Client(base_url=f"{self.url}/api", trust_env=False, verify=False, timeout=60) as http:
            http.post("auth/", json={"username": name, "password": PASSWORD}).raise_for_status()
            yield http

    def _admin(self, method, path, body=None):
        with self._signed_in("admin") as http:
            response = http.request(method, path, json=body)
        assert response.is_success, (response.text, self._log.read_text()[-1000:])

    def _new_key(self):
        self.keys = {f"key-{time.time_ns()}": rsa.generate_private_key(65537, 2048)}

    def _plugin(self):
        keys = [
            RSAAlgorithm.to_jwk(key, as_dict=True)
            | {"kid": name, "alg": "RS256", "key_ops": ["sign", "verify"]}
            for name, key in self.keys.items()
        ]
        parameters = {
            "iss": self.issuer,
            "jwks-private": json.dumps({"keys": keys}),
            "default-kid": keys[0]["kid"],
            "jwks-show": True,
            "access-token-duration": self.token_seconds,
            "refresh-token-duration": 86400,
            "refresh-token-one-use": "always",
            "code-duration": 600,
            "device-authorization-interval": 1,
            "device-authorization-expiration": 600,
            "allow-non-oidc": True,
            **{f"auth-type-{kind}-enabled": True for kind in ("code", "client", "device", "refresh")},
            "pkce-allowed": True,
            "introspection-revocation-allowed": True,
            "introspection-revocation-allow-target-client": True,
            "subject-type": "public",
            "name-claim": "mandatory",
            "email-claim": "mandatory",
            "claims": [
                {"name": claim, "user-property": name, "type": "string", "mandatory": True}
                for name, claim in _PROPERTIES.items()
            ],
            "additional-parameters": [
                *({"user-parameter": name, "token-parameter": claim} for name, claim in _PROPERTIES.items()),
                {"client-parameter": "groups", "token-parameter": "groups"},
            ],
        }
        return {"module": "oidc", "name": "oidc", "display_name": "oidc", "parameters": parameters}


def _user(name, groups):
    person = {"username": name, "name": f"{name} Test", "email": f"{name}@example.com"}
    return person | {"enabled": True, "scope": ["openid", "g_profile"], "groups": groups}


def _client(name, grants, **more):
    method = ["client_secret_basic"] if "password" in more else ["none"]
    client = {"client_id": name, "name": name, "enabled": True, "confidential": "password" in more}
    return (
        client
        | {"scope": ["openid"], "authorization_type": grants, "token_endpoint_auth_method": method}
        | more
    )


@contextmanager
def running_glewlwyd():
    if not (binary := shutil.which("glewlwyd")):
        missing_server("glewlwyd is not installed")
    with tempfile.TemporaryDirectory(prefix="nova-oidc-") as folder:
        provider = Glewlwyd(binary, Path(folder))
        try:
            provider.start()
            provider.set_up()
            yield provider
        finally:
            provider.stop()

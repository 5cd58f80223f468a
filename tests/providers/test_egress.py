import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_nova.errors import ConfigError
from airflow_nova.providers import egress
from airflow_nova.providers.egress import EgressGuard, checked_address
from airflow_nova.providers.postgres.sessions import connect
from airflow_nova.resources.connection import Connection

DNS = {"public.test": ["8.8.8.8"], "mixed.test": ["8.8.8.8", "10.0.0.1"], "db.test": ["192.168.0.9"]}
REFUSED = "127.0.0.1 0.0.0.0 169.254.1.1 100.64.0.1 ::1 fe80::1 fec0::1 mixed.test /var/run a,b a:1 2600::1%x"


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    monkeypatch.setattr(egress, "look_up", lambda name: DNS.get(name, []))


@pytest.mark.parametrize("host", REFUSED.split())
def test_inner_addresses_and_what_is_not_one_host_are_refused(host):
    with pytest.raises(ConfigError, match=r"egress_allow|one host name"):
        EgressGuard([]).check(host, "the host")


@given(st.ip_addresses(network="10.0.0.0/8"), st.sampled_from(["", "::ffff:", "64:ff9b::", "::"]))
def test_a_private_address_is_refused_in_any_wrapping(address, prefix):
    with pytest.raises(ConfigError, match="egress_allow"):
        EgressGuard([]).check(f"{prefix}{address}", "the host")


def test_public_and_listed_hosts_pass():
    guard = EgressGuard(["10.0.0.0/24", "DB.test"])
    assert {name: guard.check(name, "the host") for name in DNS} == DNS


def test_a_listed_name_is_left_to_the_driver_which_tries_each_of_its_addresses():
    connection = Connection(name="c", type="mysql", config={}, secret={}, egress_allow=["db.test"])
    assert [checked_address(connection, host) for host in ("db.test", "public.test")] == [None, "8.8.8.8"]


@pytest.mark.parametrize("variable", ["PGPASSWORD", "PGPASSFILE"])
def test_a_guarded_connection_does_not_sign_in_with_the_machine_s_password(
    postgres_server, variable, tmp_path, monkeypatch
):
    file, password = tmp_path / "pgpass", postgres_server.password
    file.write_text(f"*:*:*:*:{password}")
    file.chmod(0o600)
    monkeypatch.setenv(variable, password if variable == "PGPASSWORD" else str(file))
    connection = postgres_server.connection.model_copy(update={"secret": {"user": postgres_server.user}})
    connect(connection).close()
    with pytest.raises(ConfigError, match="no password supplied"):
        connect(connection.model_copy(update={"egress_allow": ["127.0.0.1"]}))

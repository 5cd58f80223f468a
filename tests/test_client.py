"""What the client says when its address or token is wrong."""

import httpx
import pytest

from airflow_nova import Client, NovaError
from airflow_nova.errors import ConfigError

URL = "http://127.0.0.1:1"


def answered_by(handler, token="t"):
    return Client(URL, token, httpx.Client(transport=httpx.MockTransport(handler)))


@pytest.mark.parametrize("url", ["localhost:8080", "http://", "http://[", "http://ann:hush@localhost:port"])
def test_what_is_no_address(settings, url):
    with pytest.raises(ConfigError, match="write it as https://host:port") as failure:
        Client(url)
    assert "hush" not in str(failure.value)


@pytest.mark.parametrize("status", [200, 502])
@pytest.mark.parametrize("body", ["<html>", "[]", "{}"])
def test_another_site_is_told_from_nova(settings, status, body):
    answer = httpx.Response(status, text=body, headers={"Content-Type": "application/json"})
    with pytest.raises(NovaError, match="did not answer as a Nova server"):
        answered_by(lambda _: answer).me()


def test_a_token_may_end_in_a_line_break_and_is_never_quoted(settings):
    def echo(request):
        return httpx.Response(200, text=request.headers["Authorization"])

    assert answered_by(echo, "hush\n").request("GET", "/").text == "Bearer hush"
    for token in ("hush\nhush", "hush…"):
        with pytest.raises(ConfigError, match="copy it again") as failure:
            answered_by(echo, token).request("GET", "/")
        assert "hush" not in str(failure.value)

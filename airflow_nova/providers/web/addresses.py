"""Web addresses: which are usable, when two share an origin, and how one is shown."""

import httpx

from airflow_nova.errors import ConfigError

Origin = tuple[str, bytes, int | None]


def web_address(text: str | httpx.URL, subject: str, base: httpx.URL | None = None) -> httpx.URL:
    """Absolute, with a path, and without its fragment."""
    try:
        url = (base.join(text) if base else httpx.URL(text)).copy_with(fragment=None)
        if url.scheme in ("http", "https") and url.host and not url.userinfo and (url.port or 0) < 2**16:
            return url.copy_with(raw_path=url.raw_path)
    except (httpx.InvalidURL, ValueError):
        pass
    raise ConfigError(f"{subject} must be a URL that starts with http:// or https://, with no user in it")


def origin_of(url: httpx.URL) -> Origin:
    return url.scheme, url.raw_host, url.port


def shown(url: httpx.URL) -> str:
    """Without the query, which may hold a key."""
    return str(url.copy_with(query=None))[:200]

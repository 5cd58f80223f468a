"""Nova's settings, as the Airflow that runs this process sees them."""

from airflow.sdk.configuration import conf

from airflow_nova.settings import SECTION, Settings


def airflow_settings() -> Settings:
    # Not `getsection`, which would turn the secret 007 into 7, and `t` into True.
    section = dict(conf.items(SECTION)) if conf.has_section(SECTION) else {}
    return Settings.load(section, lambda key: conf.get(SECTION, key, fallback=""))


def server_url() -> str:
    """Nova's routes are served beside the Execution API, which every task can already reach."""
    if execution_api := conf.get("core", "execution_api_server_url", fallback=None):
        return execution_api.rstrip("/").removesuffix("/execution")
    base_url = conf.get("api", "base_url", fallback=None) or "/"
    return (
        f"http://localhost:{conf.getint('api', 'port')}{base_url}" if base_url.startswith("/") else base_url
    )

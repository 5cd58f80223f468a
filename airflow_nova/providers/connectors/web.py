"""The connectors that read the web: APIs, feeds and sites, with their settings."""

from __future__ import annotations

import re
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from airflow_nova.providers.connectors.registry import Connector
from airflow_nova.providers.connectors.settings import (
    Config,
    ConnectionSettings,
    Kept,
    NodeConfig,
    SettingError,
    require,
)
from airflow_nova.resources.connection_rules import Required

PLACEHOLDER = re.compile(r"\{(\w+)\}")
_HOME = "airflow_nova.providers.web"
_SECRET_NAME = re.compile(
    r"(proxy)?authorization|cookie|password|.*secret|.*apikey|(x?(access|auth|api|private))?token"
)
_SECRETS = (("token",), ("clientId", "clientSecret"), ("user", "password"))
_OWN_HEADERS = ("host", "content-length", "transfer-encoding", "accept-encoding")


def _without_secrets(values: dict) -> dict:
    for name in values:
        if _SECRET_NAME.fullmatch(re.sub("[_-]", "", name.lower())):
            raise ValueError(f"{name} looks like a secret; make it the connection's `token`")
    return values


def _sendable(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and re.fullmatch(r"[!-~]([ -~]*[!-~])?", value)):
            raise ValueError("a header is a name and one line of ASCII; correct it")
        if name.lower() in _OWN_HEADERS:
            raise ValueError(f"Nova sets {name} itself; remove it")
    return _without_secrets(headers)


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+([/?#]\S*)?", url, re.IGNORECASE):
        raise ValueError("give a URL that starts with http:// or https://, with no user or space in it")
    return url


Name = Annotated[str, Field(min_length=1, max_length=200)]
Url = Annotated[str, AfterValidator(_web_address)]
Headers = Annotated[dict[str, str], Field(max_length=32), AfterValidator(_sendable)]
Scalar = str | bool | int | float
Params = Annotated[dict[str, Scalar | list[Scalar]], Field(max_length=64), AfterValidator(_without_secrets)]


class WebSettings(ConnectionSettings):
    required = Required((), _SECRETS, may_be_empty=True)

    base_url: Annotated[Url | None, Kept("baseUrl")] = None
    """The secret goes to this origin and no other."""
    token: Annotated[str | None, Kept("token", secret=True)] = None
    """A bearer token, or with `key_header` or `key_param` an API key."""
    key_header: Annotated[str | None, Kept("keyHeader")] = None
    key_param: Annotated[str | None, Kept("keyParam")] = None
    username: Annotated[str | None, Kept("user", secret=True)] = None
    """For basic authentication."""
    password: Annotated[str | None, Kept("password", secret=True)] = None
    client_id: Annotated[str | None, Kept("clientId", secret=True)] = None
    """For OAuth's client credentials."""
    client_secret: Annotated[str | None, Kept("clientSecret", secret=True)] = None
    auth_url: Annotated[Url | None, Kept("authUrl")] = None
    """Where OAuth's tokens are given out."""
    scope: Annotated[str | None, Kept("scope")] = None
    audience: Annotated[str | None, Kept("audience")] = None

    @model_validator(mode="after")
    def _check_sign_in(self) -> Self:
        ways = [name for name in ("token", "username", "client_secret") if getattr(self, name)]
        if len(ways) > 1:
            raise SettingError(ways[1], f"the connection has a {ways[0]} already; keep one")
        require(self, *(["base_url"] if ways else []), *(["username"] if self.password else []))
        require(self, *(["client_id", "auth_url"] if self.client_secret else []))
        return self


class ApiSettings(WebSettings):
    required = Required(("baseUrl",), _SECRETS, may_be_empty=True)

    base_url: Annotated[Url, Kept("baseUrl")]
    """Every resource's path is under it."""


class FetchLimits(Config):
    requests_per_second: float | None = Field(default=None, ge=0.001)
    """To each origin."""
    timeout_seconds: float = Field(default=60, gt=0, le=3600)
    """For one request with its whole answer."""
    retries: int = Field(default=5, ge=0, le=20)
    max_response_mib: int = Field(default=64, ge=1, le=1024)


class Pagination(Config):
    """A path is keys with dots between them; a key may hold dots itself, and a number is a list's index."""

    type: Literal["link", "next_url", "cursor", "offset", "page", "first_page"]
    """`link` follows the Link header. `first_page` leaves the rest unread on purpose."""
    next_path: str | None = None
    """Where an answer has the next page's URL or cursor."""
    param: str | None = None
    """The parameter that takes the cursor, offset or page; named as the type when omitted."""
    start: int | None = Field(default=None, ge=0)
    """The first page's number, which must be given, or the first offset, which is 0 when omitted."""
    size_param: str = "limit"
    size: int | None = Field(default=None, ge=1)
    """How many records to ask for at once."""
    inject_into: Literal["query", "body"] = "query"
    total_path: str | None = None
    """Where an answer has the number of all records. Usual names are found without it."""
    has_more_path: str | None = None
    """Where an answer says whether pages follow. Usual names are found without it."""
    check_total: bool = True
    """Turn it off if the API's total is an estimate."""
    max_pages: int = Field(default=1_000_000, ge=1)
    """A read that goes past it fails."""

    @model_validator(mode="after")
    def _check_type(self) -> Self:
        if self.type in ("next_url", "cursor") and not self.next_path:
            raise ValueError(f"add `next_path`, where an answer has its {self.type}")
        if self.type == "page" and self.start is None:
            raise ValueError("add `start`, to say whether the first page is 0 or 1")
        return self


class Incremental(Config):
    cursor_field: Name
    """A field of each record that rises with every change: a number, or an ISO 8601 date or timestamp."""
    start_param: Name
    """The parameter that asks for the records from a value of it on."""
    inject_into: Literal["query", "body"] = "query"
    initial: str | int | None = None
    """What a read from the start sends."""


class Resource(Config):
    name: Name
    path: str = ""
    """Under the connection's `baseUrl`."""
    method: Literal["GET", "POST"] = "GET"
    params: Params = Field(default={})
    headers: Headers = Field(default={})
    body: dict[str, JsonValue] | None = None
    """Sent as JSON."""
    records: str | None = None
    """The path to the records, `$` for the answer itself. When omitted, its only list of objects."""
    primary_key: list[Name] = Field(default=[])
    pagination: Pagination | None = None
    """In place of the source's."""
    incremental: Incremental | None = None
    for_each: str | None = None
    """An earlier resource. This one is read once for each of its records."""
    capture: dict[str, str] = Field(default={})
    """Columns to add, each with its path in the parent. `{column}` works in `path` and `params`."""

    @model_validator(mode="after")
    def _check_request(self) -> Self:
        if self.body is not None and self.method == "GET":
            raise ValueError("a GET has no `body`; set `method` to POST")
        if bool(self.for_each) != bool(self.capture):
            raise ValueError("`for_each` and `capture` go together; give both or neither")
        if self.for_each and self.incremental:
            raise ValueError("one position cannot serve every parent; remove `incremental`")
        if unknown := [name for name in PLACEHOLDER.findall(self.path) if name not in self.capture]:
            raise ValueError(f"nothing fills {{{unknown[0]}}} in `path`; add it to `capture`")
        return self


class ApiConfig(FetchLimits):
    resources: list[Resource] = Field(default=[], max_length=200)
    """Each is a table."""
    headers: Headers = Field(default={})
    """For every resource."""
    pagination: Pagination | None = None
    """For every resource that has none of its own."""

    @model_validator(mode="after")
    def _check_resources(self) -> Self:
        names = [resource.name for resource in self.resources]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"two resources are named {twice[0]}; rename one")
        for index, resource in enumerate(self.resources):
            if resource.for_each and resource.for_each not in names[:index]:
                raise ValueError(
                    f"`for_each` of {resource.name} must name a resource that is listed before it"
                )
            senders = (resource.pagination or self.pagination, resource.incremental)
            if resource.method == "GET" and any(each and each.inject_into == "body" for each in senders):
                raise ValueError(f"{resource.name} injects into a body; set its `method` to POST")
        return self


class FeedConfig(FetchLimits):
    urls: list[Url] = Field(default=[], max_length=1000)
    """RSS or Atom feeds; the connection's `baseUrl` when omitted."""
    table: Name = "items"
    fields: dict[Name, Name] = Field(default={}, max_length=50)
    """Further columns, each with its element in an item, such as `comments` or `itunes:duration`."""


class ScrapedField(Config):
    name: Name
    selector: str | None = None
    """CSS, within the item; the item itself when omitted."""
    attribute: str | None = None
    """Taken in place of the text. `href` and `src` are made absolute."""
    many: bool = False
    """Every match as a JSON list, and not only the first."""
    optional: bool = False
    """It may match nowhere at all."""


class Organisation(Config):
    name: Name
    url: Url


class ScraperConfig(FetchLimits):
    mode: Literal["web", "organisations"] = "web"
    urls: list[Url] = Field(default=[], max_length=1000)
    """For `web`: the pages to start from; the connection's `baseUrl` when omitted."""
    organisations: list[Organisation] = Field(default=[], max_length=10_000)
    table: Name = "pages"
    item: str | None = None
    """CSS for what makes a row. When omitted a page does, or in `organisations` mode a whole site."""
    fields: list[ScrapedField] = Field(default=[], max_length=200)
    follow: list[Name] = Field(default=[], max_length=20)
    """CSS for the links to follow, within the site."""
    max_depth: int | None = Field(default=None, ge=1)
    """How many links away from a start to go."""
    max_pages: int = Field(default=1000, ge=1, le=100_000)
    """For the crawl, or for each organisation."""
    at_max_pages: Literal["fail", "stop"] = "fail"
    on_error: Literal["fail", "record"] = "fail"
    """`record` makes a page that cannot be had a row with an `error`."""
    requests_per_second: float | None = Field(default=2, ge=0.001)
    """To each origin. A longer `Crawl-delay` wins."""

    @model_validator(mode="after")
    def _check_mode(self) -> Self:
        unused = "urls" if self.mode == "organisations" else "organisations"
        if getattr(self, unused):
            raise SettingError(unused, f"`{self.mode}` mode has no `{unused}`; remove them, or change `mode`")
        names = Counter([*self.own_columns, *(field.name for field in self.fields)])
        if twice := [name for name, count in names.items() if count > 1]:
            raise SettingError("fields", f"there is a column {twice[0]} already; give the field another name")
        return self

    @property
    def own_columns(self) -> list[str]:
        organisation = ["organisation"] if self.mode == "organisations" else []
        return [*organisation, "page_url", *(["error"] if self.on_error == "record" else [])]


class ApiNode(ApiConfig, NodeConfig):
    pass


class FeedNode(FeedConfig, NodeConfig):
    pass


class ScraperNode(ScraperConfig, NodeConfig):
    pass


CONNECTORS = [
    Connector(
        "httpapi",
        "source",
        "rest-api",
        f"{_HOME}.api:open_source",
        ApiConfig,
        extra="dlt",
        settings=ApiSettings,
        node=ApiNode,
        takes=("settings",),
        title="External API",
        description="Reads the records of a JSON API, page by page.",
    ),
    Connector(
        "feeds",
        "source",
        "feed",
        f"{_HOME}.feeds:open_source",
        FeedConfig,
        extra="web",
        settings=WebSettings,
        node=FeedNode,
        takes=("settings",),
        title="News and Feeds",
        description="Reads RSS and Atom feeds, a row for each item.",
    ),
    Connector(
        "scraper",
        "source",
        "website",
        f"{_HOME}.scraper:open_source",
        ScraperConfig,
        extra="web",
        settings=WebSettings,
        node=ScraperNode,
        takes=("settings",),
        title="Web Scraper",
        description="Reads rows from the pages of a site, or of many organisations' sites.",
    ),
]

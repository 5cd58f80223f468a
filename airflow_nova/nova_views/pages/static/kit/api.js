// Calls to the REST API and the ingestion RPCs, signed in by Airflow's cookie.
class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** A template tag that keeps each value within its own segment of an address. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** `address` with the parameters that have a value. A list repeats its name. */
export function withQuery(address, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
  return text ? `${address}?${text}` : address;
}

export const apiUrl = (address, query) => new URL(withQuery(`api${address}`, query), document.baseURI).href;

let isSigningIn = false;

// Once only, so that someone who stays for the sake of unsaved work is not asked on every poll.
function signIn() {
  if (isSigningIn) return;
  isSigningIn = true;
  const next = location.pathname + location.search;
  location.replace(new URL(withQuery("api/v2/auth/login", { next }), document.baseURI));
}

async function send(method, url, { body, headers, signal, keepalive } = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const response = await fetch(url, {
    method,
    signal,
    keepalive,
    headers: { ...(isJson && { "Content-Type": "application/json" }), ...headers },
    body: isJson ? JSON.stringify(body) : body,
  }).catch((error) => {
    throw signal?.aborted
      ? error
      : new ApiError(0, "The server did not answer. Check the connection and try again.");
  });
  if (response.status === 401) {
    signIn();
    throw new ApiError(401, "Your session has ended. Reload the page to sign in.");
  }
  const answersJson = response.headers.get("content-type")?.startsWith("application/json");
  const text = await response.text();
  const answer = answersJson && text ? JSON.parse(text, keepDigits) : text;
  if (response.ok) return answer;
  throw new ApiError(
    response.status,
    answer.error ?? answer.message ?? `The server answered ${response.status}.`,
  );
}

// JavaScript would round a 64-bit integer, and show another row's key.
const keepDigits = (_, value, context) =>
  Math.abs(typeof value === "number" && value) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(context?.source)
    ? context.source
    : value;

/** `options` may hold `query`, `headers` and `signal`. A body is JSON, unless it is a Blob or File. */
const withBody =
  (method) =>
  (address, body, { query, ...options } = {}) =>
    send(method, apiUrl(address, query), { body, ...options });

export const post = withBody("POST");
export const put = withBody("PUT");
export const patch = withBody("PATCH");
export const get = (address, query, options) => send("GET", apiUrl(address, query), options);
export const remove = (address, query, options) => send("DELETE", apiUrl(address, query), options);
const poster =
  (prefix) =>
  (name, body = {}, options) =>
    send("POST", new URL(prefix + name, document.baseURI), { body, ...options });

export const rpc = poster("ingestion.v1.IngestionService/");
/** For the routes that serve only these pages. */
export const pageRequest = poster("nova/");

// Someone's HTML, with no scripts, no network and no reach into this page.
import { component, tags } from "./react.js";

const POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
// A link that asks for a new tab does nothing in a sandbox.
const HEAD = `<!doctype html><meta http-equiv="Content-Security-Policy" content="${POLICY}"><base target="_blank">`;
const FILLING = "position: fixed; inset: 0; width: 100%; height: 100%; border: 0";

const quoted = (text) => `"${text.replaceAll("&", "&amp;").replaceAll('"', "&quot;")}"`;

/** It is a frame in a frame, as only the policy of a frame's parent limits where that frame may go. */
export const Sandboxed = component(({ title, html, height = 320 }) =>
  tags.iframe({
    className: "sandboxed",
    title,
    sandbox: "",
    srcDoc: `${HEAD}<iframe title=${quoted(title)} style="${FILLING}" srcdoc=${quoted(HEAD + html)}></iframe>`,
    height,
  }),
);

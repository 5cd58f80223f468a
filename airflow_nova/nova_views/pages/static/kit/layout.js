// What a page is made of.
import { classes, component, Fragment, tags } from "./react.js";
import { Link, NavLink } from "./router.js";

const { button, dd, div, dl, dt, h1, h2, header, nav, p, pre, section, span, strong } = tags;

/** `trail` lists the pages above this one as `[title, to]`. */
export const Page = component(function Page({ title, trail, badges, about, actions, children }) {
  return div(
    { className: "page" },
    header(
      div(
        trail &&
          nav(
            { className: "trail", "aria-label": "Pages above" },
            trail.map(([text, to]) => Link({ key: to, to }, text)),
          ),
        div({ className: "row" }, h1(title), badges),
        about && p({ className: "muted" }, about),
      ),
      div({ className: "row" }, actions),
    ),
    children,
  );
});

export const Card = component(function Card({ title, actions, className, children }) {
  return section(
    { className: classes("card", className) },
    (title || actions) &&
      div({ className: "row spread" }, title ? h2(title) : span(), div({ className: "row" }, actions)),
    children,
  );
});

/** `tabs` lists `[title, to]`. Each tab is a page with its own address; the first has no pages under it. */
export const Tabs = component(function Tabs({ label, tabs }) {
  return nav(
    { className: "tabs", "aria-label": label },
    tabs.filter(Boolean).map(([title, to], index) => NavLink({ key: to, to, end: index === 0 }, title)),
  );
});

/** Tabs within one page. `options` maps values to titles. */
export const Switch = component(function Switch({ label, options, value, onChange }) {
  return div(
    { className: "tabs", role: "group", "aria-label": label },
    Object.entries(options).map(([key, title]) =>
      button({ key, type: "button", "aria-pressed": key === value, onClick: () => onChange(key) }, title),
    ),
  );
});

/** The children say what to do next. */
export const Empty = component(function Empty({ title, action, children }) {
  return div({ className: "empty" }, strong(title), children && p({ className: "muted" }, children), action);
});

export const Notice = component(function Notice({ tone = "info", children }) {
  return div({ className: `notice ${tone}` }, div(children));
});

/** `error` is an Error or a sentence; without one nothing shows. */
export const Problem = component(function Problem({ title, error, retry }) {
  if (!error) return null;
  return div(
    { className: "notice bad", role: "alert" },
    div(title && strong(title), p({ className: "sentence" }, error.message ?? error)),
    retry && button({ type: "button", className: "button small", onClick: retry }, "Try again"),
  );
});

export const Waiting = component(() => p({ className: "waiting muted", "aria-busy": true }, "Loading…"));

/** Shows what `useLoad` gave: its failure, and its answer through the function that is the child. */
export const Loaded = component(function Loaded({ from, children: show }) {
  return Fragment(
    Problem({ error: from.error, retry: from.reload }),
    from.data === undefined ? !from.error && Waiting() : show(from.data),
  );
});

/** `tone` is good, bad, warn, info or plain. */
export const Badge = component(({ tone = "plain", ...props }) =>
  span({ className: `badge ${tone}`, ...props }),
);

const STATES = {
  good: /^(success|succeeded|completed|finished|ok|ready|passed|active|delivered|up)$/,
  bad: /^(failed|error|upstream failed|invalid|down|failing)$/,
  warn: /^(partial|paused|warn|warning|late|up for retry|cancell?ed|stopped|suspended)$/,
  info: /^(running|queued|pending|scheduled|starting|restarting)$/,
};
const spoken = (state) => state.toLowerCase().replaceAll("_", " ");
export const toneOf = (state) =>
  Object.keys(STATES).find((tone) => STATES[tone].test(spoken(state))) ?? "plain";
export const State = component(({ state }) => Badge({ tone: toneOf(state) }, spoken(state)));

/** `facts` maps names to values; those without a value are left out. */
export const Facts = component(function Facts({ facts, className = "facts" }) {
  const known = Object.entries(facts).filter(([, value]) => value != null && value !== false && value !== "");
  return dl(
    { className },
    known.map(([name, value]) => div({ key: name }, dt(name), dd(value))),
  );
});

export const Figures = component(({ figures }) => Facts({ facts: figures, className: "figures" }));

/** SQL, a log or a file. It scrolls, so the keyboard must be able to reach it. */
export const Code = component(({ label, ...props }) =>
  pre({ className: "code", tabIndex: 0, role: "region", "aria-label": label, ...props }),
);

const LINE_TONES = { "+": "good", "-": "bad", "@": "muted" };

/** `text` is a unified diff. */
export const Diff = component(({ label, text }) =>
  Code(
    { label },
    text
      .split("\n")
      .map((line, key) => span({ key, className: classes("line", LINE_TONES[line[0]]) }, `${line}\n`)),
  ),
);

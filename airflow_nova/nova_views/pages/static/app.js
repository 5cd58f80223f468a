// What Airflow's UI imports: the bar of sections, and the frame that their pages are shown in.
import { get } from "./kit/api.js";
import { useLoad } from "./kit/hooks.js";
import { lasting } from "./kit/lasting.js";
import { Empty, Loaded, Problem, Waiting } from "./kit/layout.js";
import { Me } from "./kit/me.js";
import { h, React, tags, useEffect, useRef } from "./kit/react.js";
import { Link, NavLink, Redirect, Routes, useLocation } from "./kit/router.js";
import { Toasts } from "./kit/toasts.js";

const { div, nav, span } = tags;

const section = (route, title, folder = route) => ({
  route,
  title,
  Pages: React.lazy(() => import(`./${folder}/index.js`)),
});
const SECTIONS = [
  section("pipelines", "Pipelines"),
  section("loads", "Loads", "canvas"),
  section("catalog", "Catalog"),
  section("sql", "SQL"),
  section("connections", "Connections"),
  section("notebooks", "Notebooks"),
  section("streams", "Streams"),
  section("governance", "Governance"),
  { ...section("admin", "Administration"), forAdministrators: true },
];

// All at once, as sections borrow each other's parts. React adds each to the head, and waits for it.
const STYLESHEETS = [
  "kit",
  "forms",
  "canvas",
  "catalog",
  "connections",
  "governance",
  "notebooks",
  "pipelines",
  "sql",
].map((folder) =>
  h("link", {
    key: folder,
    rel: "stylesheet",
    href: import.meta.resolve(`./${folder}/style.css`),
    precedence: "nova",
  }),
);

// Keeps a fault in one page from taking Airflow's UI with it.
class Boundary extends React.Component {
  state = {};

  static getDerivedStateFromError(error) {
    return { error };
  }

  static getDerivedStateFromProps({ location }, state) {
    return location === state.location ? null : { location, error: undefined };
  }

  render() {
    const { error } = this.state;
    return error
      ? Problem({ title: "This page failed; reload it to try again", error })
      : this.props.children;
  }
}

// So that the next page need not wait to hear again who is signed in.
const known = lasting();

function Shell() {
  const asked = useLoad(() => get("/me").then(known.set), []);
  const me = { ...asked, data: known.useValue() };
  const content = useRef();
  // The link that was followed has gone with the last mounting, and the keyboard's place with it.
  useEffect(() => {
    if (document.activeElement === document.body) content.current.focus({ preventScroll: true });
  }, []);
  const location = useLocation();
  const routes = {
    "": Redirect({ to: "pipelines" }),

    ...Object.fromEntries(
      SECTIONS.map(({ route, Pages }) => [
        `${route}/*`,
        h(React.Suspense, { fallback: Waiting() }, h(Pages)),
      ]),
    ),
    "*": Empty({ title: "There is no such page" }, Link({ to: "pipelines" }, "Go to the pipelines")),
  };
  return div(
    { className: "nova" },
    STYLESHEETS,
    nav(
      { className: "sections", "aria-label": "Nova" },
      span({ className: "brand" }, "Nova"),
      SECTIONS.filter((each) => !each.forAdministrators || me.data?.is_admin).map(({ route, title }) =>
        NavLink({ key: route, to: route }, title),
      ),
    ),
    div(
      { className: "content", ref: content, tabIndex: -1 },
      Loaded({ from: me }, (caller) =>
        h(Me, { value: caller }, h(Boundary, { location }, Routes({ routes }))),
      ),
    ),
    Toasts(),
  );
}

globalThis.AirflowPlugin = Shell;

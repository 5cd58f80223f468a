// What Airflow's UI imports: the bar of sections, and the frame that their pages are shown in.
import { get } from "./kit/api.js";
import { useLoad } from "./kit/hooks.js";
import { Empty, Loaded, Problem, Waiting } from "./kit/layout.js";
import { Me } from "./kit/me.js";
import { h, React, Styles, tags } from "./kit/react.js";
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

function Shell() {
  const me = useLoad(() => get("/me"), []);
  const location = useLocation();
  const routes = {
    "": Redirect({ to: "pipelines" }),
    // The key lets a section that is still loading replace the last one at once.
    ...Object.fromEntries(
      SECTIONS.map(({ route, Pages }) => [
        `${route}/*`,
        h(React.Suspense, { key: route, fallback: Waiting() }, h(Pages)),
      ]),
    ),
    "*": Empty({ title: "There is no such page" }, Link({ to: "pipelines" }, "Go to the pipelines")),
  };
  return div(
    { className: "nova" },
    Styles("kit/style.css", import.meta.url),
    nav(
      { className: "sections", "aria-label": "Nova" },
      span({ className: "brand" }, "Nova"),
      SECTIONS.filter((each) => !each.forAdministrators || me.data?.is_admin).map(({ route, title }) =>
        NavLink({ key: route, to: route }, title),
      ),
    ),
    div(
      { className: "content" },
      Loaded({ from: me }, (caller) =>
        h(Me, { value: caller }, h(Boundary, { location }, Routes({ routes }))),
      ),
    ),
    Toasts(),
  );
}

globalThis.AirflowPlugin = Shell;

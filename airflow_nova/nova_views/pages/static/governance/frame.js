// What is around every page of a project: its branch, the button that runs it, and the list of its pages.
import { get } from "../kit/api.js";
import { Button, SelectField } from "../kit/controls.js";
import { count } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Badge, Empty, Notice, Page, Problem, Waiting } from "../kit/layout.js";
import { component, Fragment, h, React, tags } from "../kit/react.js";
import { Link, NavLink, Routes, useGo, useParams } from "../kit/router.js";
import { Branches } from "./branches.js";
import { MAIN, Project, projectPage, sizeOf, useOpenedProject, useProject } from "./context.js";
import { Elements } from "./elements.js";
import { Section } from "./entries.js";
import { Knowledge } from "./knowledge.js";
import { Lists } from "./lists.js";
import { Mappings } from "./mappings.js";
import { Overview } from "./overview.js";
import { Policies } from "./policies.js";
import { Quality } from "./quality.js";
import { ReportPage, Reports } from "./reports.js";
import { Review } from "./review.js";
import { Rules } from "./rules.js";
import { RunButton, RunPage, Runs } from "./runs.js";
import { SourcePage } from "./source_page.js";
import { Sources } from "./sources.js";
import { Targets } from "./targets.js";

const { div, nav, p, span } = tags;
const Canvas = React.lazy(async () => ({
  default: (await import("../canvas/recipe_canvas.js")).RecipeCanvas,
}));
const Pipeline = component(() => {
  const { name, branch, refresh } = useProject();
  return Section(
    {
      title: "Pipeline",
      about: "The way that rows take. Add steps such as deduplication or lookups after the rules.",
    },
    h(
      React.Suspense,
      { fallback: Waiting() },
      h(Canvas, { project: name, branch, onSaved: () => refresh() }),
    ),
  );
});

// By group and route: the title and the page. A route that names a section of the recipe shows its size.
const PAGES = {
  Build: {
    sources: ["Sources", Sources],
    elements: ["Elements", Elements],
    mappings: ["Mappings", Mappings],
    rules: ["Rules", Rules],
    lists: ["Reference lists", Lists],
    targets: ["Targets", Targets],
    graph: ["Pipeline", Pipeline],
  },
  Check: { runs: ["Runs", Runs], quality: ["Quality", Quality], review: ["Data review", Review] },
  Use: { reports: ["Reports", Reports], knowledge: ["Knowledge", Knowledge] },
  Govern: { policies: ["Policies", Policies], branches: ["Branches", Branches] },
};
const ROUTES = {
  ...Object.fromEntries(
    Object.values(PAGES)
      .flatMap(Object.entries)
      .map(([route, [, page]]) => [route, page()]),
  ),
  "": Overview(),
  "sources/:name": SourcePage(),
  "runs/:id": RunPage(),
  "reports/:name": ReportPage(),
  "*": Empty({ title: "A project has no such page" }, "Choose one from the list."),
};

const Navigation = component(function Navigation() {
  const project = useProject();
  const link = ([route, [title]]) => {
    const entries =
      route === "mappings" ? Object.values(project.mappings).flatMap(Object.keys) : project[route];
    const size = sizeOf(entries);
    return NavLink(
      { key: route, to: project.page(route) },
      title,
      size > 0 && span({ "aria-hidden": true }, count(size)),
    );
  };
  return nav(
    { className: "side", "aria-label": "Project" },
    NavLink({ to: projectPage(project.name, project.branch), end: true }, "Overview"),
    Object.entries(PAGES).map(([title, pages]) =>
      Fragment({ key: title }, p(title), Object.entries(pages).map(link)),
    ),
  );
});

const BranchSwitcher = component(function BranchSwitcher({ page }) {
  const project = useProject();
  const go = useGo();
  // Each reading of the recipe may follow a change to the branches.
  const branches = useLoad(() => get(`${project.root}/branches`), [project.turn], { keep: true });
  return SelectField({
    label: "Branch",
    value: project.branch,
    options: branches.data?.branches.map(({ name }) => name) ?? [project.branch],
    onChange: (branch) => go([projectPage(project.name, branch), page].filter(Boolean).join("/")),
  });
});

export const ProjectFrame = component(function ProjectFrame({ name, branch }) {
  const [page] = useParams()["*"].split("/");
  const opened = useOpenedProject(name, branch);
  const heading = { title: name, trail: [["Governance", "governance"]] };
  if (!opened.data || (opened.error && !opened.data.turn)) {
    const way = opened.error && branch !== MAIN && Button({ to: projectPage(name) }, "Go to main");
    return Page(
      { ...heading, actions: way },
      Problem({ error: opened.error, retry: opened.reload }),
      !opened.error && Waiting(),
    );
  }
  const project = opened.data;
  return h(
    Project,
    { value: project },
    Page(
      {
        ...heading,
        badges: Badge({ title: "The group that owns it" }, project.ownerGroup),
        actions: div({ className: "row inline" }, BranchSwitcher({ page }), RunButton({ kind: "" }, "Run")),
      },
      div(
        { className: "project" },
        Navigation(),
        div(
          { className: "stack" },
          project.isBound &&
            Notice(
              { tone: "warn" },
              "A policy of this project binds you, so you can look but not change it.",
            ),
          branch !== MAIN &&
            page !== "branches" &&
            Notice(
              p(
                `You are on the branch ${branch}. Main is untouched until you `,
                Link({ to: project.page("branches") }, "review and merge it"),
                ".",
              ),
            ),
          project.turn ? Routes({ routes: ROUTES }) : Waiting(),
        ),
      ),
    ),
  );
});

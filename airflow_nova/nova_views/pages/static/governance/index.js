// Governance: the projects, and the policies that hold across them.
import { Page, Tabs } from "../kit/layout.js";
import { component } from "../kit/react.js";
import { Redirect, Routes, useParams } from "../kit/router.js";
import { projectPage } from "./context.js";
import { ProjectFrame } from "./frame.js";
import { Projects } from "./projects.js";
import { TablePolicies } from "./table_policies.js";

const TABS = [
  ["Projects", "governance"],
  ["Table policies", "governance/policies"],
];
const front = (content) =>
  Page(
    { title: "Governance", about: "Turn untidy data into clean tables, and decide who sees what in them." },
    Tabs({ label: "Governance", tabs: TABS }),
    content,
  );

const ToMain = component(() => Redirect({ to: projectPage(useParams().project) }));
const OnBranch = component(() => {
  const { project, branch } = useParams();
  return ProjectFrame({ key: `${project}/${branch}`, name: project, branch });
});

export default function Governance() {
  const routes = {
    "": front(Projects()),
    policies: front(TablePolicies()),
    ":project": ToMain(),
    ":project/:branch/*": OnBranch(),
  };
  return Routes({ routes });
}

// The way from a spreadsheet to a clean table, and how far a project has come on it.
import { Button } from "../kit/controls.js";
import { plural } from "../kit/format.js";
import { Card } from "../kit/layout.js";
import { classes, component, tags } from "../kit/react.js";
import { Link } from "../kit/router.js";
import { isActive } from "../pipelines/states.js";
import { sizeOf, useProject } from "./context.js";
import { ElementsFromColumns } from "./elements_from_columns.js";
import { EditButton, ForEditors } from "./entries.js";
import { RunButton, totalsOf } from "./runs.js";
import { UploadDialog } from "./source_dialogs.js";
import { TargetDialog } from "./targets.js";

const { div, li, ol, p, span } = tags;
const dialogButton = (text, Dialog) =>
  EditButton({ kind: "primary", dialog: (onClose) => Dialog({ onClose }) }, text);

function buildSteps(project) {
  const sources = Object.values(project.sources);
  const elements = Object.values(project.elements);
  const mapped = Object.values(project.mappings).flatMap(Object.keys).length;
  const checked = elements.filter((element) => element.rules || element.list).length;
  const visit = (text, page) => Button({ kind: "primary", to: project.page(page) }, text);
  const first = {
    title: "Add a source",
    page: "sources",
    done: sources.length > 0 && plural(sources.length, "source"),
    advice: "Upload a spreadsheet or CSV file, or read a table of a database or of the lake.",
    action: [
      dialogButton("Upload a file", UploadDialog),
      ForEditors(Button({ to: project.page("sources") }, "Other sources")),
    ],
  };
  // Knowledge bases and enrichments run with no elements or targets.
  if (!project.problems.length && !sizeOf(project.targets)) return [first];
  return [
    first,
    {
      title: "Define the elements",
      page: "elements",
      done: elements.length > 0 && plural(elements.length, "element"),
      advice:
        "Elements are the clean fields that you want, each with a name and a type. Start from your source's columns.",
      action: [dialogButton("Create from columns", ElementsFromColumns)],
    },
    {
      title: "Map columns to elements",
      page: "mappings",
      done:
        mapped > 0
          ? `${plural(mapped, "column")} mapped`
          : sources.some((source) => source.extraction) && "Extracted",
      advice: "Say which column feeds which element. Only mapped columns reach the clean table.",
      action: [visit("Map the columns", "mappings")],
    },
    {
      title: "Add rules",
      page: "rules",
      done:
        checked > 0
          ? `Rules on ${plural(checked, "element")}`
          : sizeOf(project.targets) > 0 && "None; only types are checked",
      advice: "Rules clean values and reject wrong ones. To do without, go on to the target.",
      action: [visit("Choose rules", "rules")],
    },
    {
      title: "Choose a target",
      page: "targets",
      done: sizeOf(project.targets) > 0 && plural(sizeOf(project.targets), "target"),
      advice: "The target is the table that gets the clean rows.",
      action: [dialogButton("Add a target", TargetDialog)],
    },
  ];
}

const PAGE_OF_SECTION = {
  sources: "sources",
  elements: "elements",
  mappings: "mappings",
  targets: "targets",
};

function runStep(project, run) {
  const step = { title: "Run it", page: "runs" };
  const [problem] = project.problems;
  if (problem) {
    const page = PAGE_OF_SECTION[problem.split(/[.:]/)[0]] ?? "graph";
    const mend = Button({ kind: "primary", to: project.page(page) }, "Mend it");
    return {
      ...step,
      advice: `It cannot run yet. ${project.problems.slice(0, 3).join(". ")}.`,
      action: [mend],
    };
  }
  if (run?.commit !== project.commit) {
    const advice = run
      ? "The recipe has changed since its last run."
      : "All is ready. Rows that break a rule are set aside, with the reason.";
    return { ...step, advice, action: [RunButton("Run now")] };
  }
  if (run.state === "success") return { ...step, done: `${plural(totalsOf(run).written, "row")} written` };
  const see = (text) => Button({ kind: "primary", to: project.page(`runs/${run.id}`) }, text);
  return isActive(run)
    ? { ...step, advice: "It is running.", action: [see("Follow the run")] }
    : { ...step, advice: "The last run did not succeed.", action: [see("See why")] };
}

function reviewStep(project, run) {
  const { rejected } = totalsOf(run);
  return {
    title: "Check the quality",
    page: "quality",
    done: run?.state === "success" && run.commit === project.commit && !rejected && "No row was rejected",
    advice: `The run rejected ${plural(rejected, "row")}. See why, and then mend the data or the rules.`,
    action: [Button({ kind: "primary", to: project.page("quality") }, "See the quality")],
  };
}

/** `run` is the branch's last. */
export const Steps = component(function Steps({ run }) {
  const project = useProject();
  const steps = [...buildSteps(project), runStep(project, run), reviewStep(project, run)];
  const next = steps.find((step) => !step.done);
  const line = (step, index) =>
    li(
      {
        key: step.title,
        className: classes(step.done && "done"),
        "aria-current": step === next ? "step" : undefined,
      },
      span({ className: "step-mark", "aria-hidden": true }, step.done ? "✓" : index + 1),
      div(
        Link({ to: project.page(step.page) }, step.title),
        step.done && span({ className: "muted" }, step.done),
        step === next && p({ className: "muted" }, step.advice),
      ),
      step === next && div({ className: "row" }, ...step.action),
    );
  return Card(
    { title: next ? `Next step: ${next.title.toLowerCase()}` : "Everything is up to date" },
    ol({ className: "steps" }, steps.map(line)),
  );
});

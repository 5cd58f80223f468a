// A project's first page: the next step, its clean tables, and its settings.
import { get, post, remove } from "../kit/api.js";
import { ActionButton, Button, TextField } from "../kit/controls.js";
import { FormDialog } from "../kit/dialogs.js";
import { download } from "../kit/downloads.js";
import { When } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Card, Facts, Loaded } from "../kit/layout.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { Link, useGo } from "../kit/router.js";
import { pipelinePage } from "../pipelines/addresses.js";
import { TimingDialog } from "../pipelines/timing_dialog.js";
import { AskingDialog } from "./changes.js";
import { MAIN, useProject } from "./context.js";
import { EditButton } from "./entries.js";
import { quotedTable, tablePage } from "./links.js";
import { scheduleText } from "./projects.js";
import { RunFigures, useRuns } from "./runs.js";
import { Steps } from "./steps.js";
import { WideTable } from "./wide_table.js";

const { p } = tags;
const TABLES_SHOWN = 3;

const CleanTable = component(function CleanTable({ table, run }) {
  const { root } = useProject();
  const sql = `SELECT * FROM ${quotedTable(table)} LIMIT 5`;
  const sample = useLoad(() => post(`${root}/final-tables/query`, { sql }), [sql, run.id]);
  return Card(
    { title: table, actions: Button({ kind: "small", to: tablePage(table) }, "Open in the catalog") },
    Loaded({ from: sample }, ({ columns, rows }) =>
      WideTable({ label: `First rows of ${table}`, columns, rows }),
    ),
  );
});

const DescriptionDialog = component(function DescriptionDialog({ onClose }) {
  const project = useProject();
  const [description, setDescription] = useState(project.description ?? "");
  const save = async () => {
    await post(`${project.api}/description`, { description });
    await project.refresh();
  };
  return FormDialog(
    { title: "Describe the project", onSubmit: save, onClose },
    TextField({ label: "Description", rows: 4, value: description, onChange: setDescription }),
  );
});

const ScheduleDialog = component(function ScheduleDialog({ onClose }) {
  const project = useProject();
  const save = async (wanted) => {
    await post(`${project.root}/schedule`, {
      schedule: wanted ? { ...project.schedule, ...wanted, enabled: true } : null,
    });
    await project.refresh();
  };
  return TimingDialog({ title: "Run main on a schedule", schedule: project.schedule, save, onClose });
});

const About = component(function About() {
  const project = useProject();
  const go = useGo();
  const save = async () =>
    download(`${project.name}.yaml`, (await get(`${project.api}/export`)).yaml, "text/yaml");
  const deletion = (onClose) =>
    AskingDialog({
      title: `Delete the project ${project.name}?`,
      about: "Its branches, its history and its pipeline go for good. The tables that it wrote stay.",
      submit: "Delete the project",
      kind: "danger",
      ask: ({ confirm }) => remove(project.root, { confirm }),
      onDone: () => go("governance"),
      onClose,
    });
  const actions = Fragment(
    EditButton({ kind: "small", dialog: (onClose) => DescriptionDialog({ onClose }) }, "Describe"),
    EditButton({ kind: "small", dialog: (onClose) => ScheduleDialog({ onClose }) }, "Schedule"),
    ActionButton({ kind: "small", act: save }, "Export as YAML"),
    EditButton({ kind: "small danger", dialog: deletion }, "Delete"),
  );
  const facts = {
    Runs: scheduleText(project.schedule),
    Pipeline: Link({ to: pipelinePage(project.pipeline) }, project.pipeline),
    "Created by": project.createdBy,
    Created: When({ at: project.createdAt }),
  };
  return Card(
    { title: "About", actions },
    project.description && p({ className: "written" }, project.description),
    Facts({ facts }),
  );
});

export const Overview = component(function Overview() {
  const project = useProject();
  const runs = useRuns({ ofBranch: project.branch, limit: 1 });
  const progress = ([run]) => {
    const written =
      project.branch === MAIN && run ? project.finalTables.filter((table) => table in run.tables) : [];
    return Fragment(
      Steps({ run }),
      run?.state === "success" && RunFigures({ run }),
      written.slice(0, TABLES_SHOWN).map((table) => CleanTable({ key: table, table, run })),
    );
  };
  return Fragment(Loaded({ from: runs }, progress), About());
});

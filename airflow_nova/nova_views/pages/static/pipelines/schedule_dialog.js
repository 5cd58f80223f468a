// Creates a pipeline of one statement or one notebook, or edits such a pipeline.
import { get, post, put } from "../kit/api.js";
import { SelectField, TextField } from "../kit/controls.js";
import { Dialog, FormDialog } from "../kit/dialogs.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Empty, Loaded, Switch } from "../kit/layout.js";
import { component, tags } from "../kit/react.js";
import { useGo } from "../kit/router.js";
import { commaList } from "../kit/typed_lists.js";
import { pipelineApi, pipelinePage } from "./addresses.js";
import { pairsAsObject } from "./fields.js";
import { NotebookFields } from "./notebook_fields.js";
import { StatementFields } from "./statement_fields.js";
import { scheduleOf, TimingFields, timingOf } from "./timing_fields.js";

const { details, div, summary } = tags;
const KINDS = { statement: "SQL statement", notebook: "Notebook" };
const NAME_RULE = "Lower-case letters, digits and dashes.";

/** Give `sql`, or `notebook` as `{group, name, objectVersion}`, or neither; or `pipeline`, a name, to edit that. */
export const ScheduleDialog = component(function ScheduleDialog({
  sql,
  notebook,
  pipeline,
  onClose,
  onSaved,
}) {
  const title = pipeline ? `Edit ${pipeline}` : "New pipeline";
  const address = pipeline ? `${pipelineApi(pipeline)}/spec` : "/pipelines/principals";
  const start = useLoad((signal) => get(address, {}, { signal }), [address]);
  const { groups, document: stored, resourceVersion } = start.data ?? {};
  if (!stored && !groups?.length) {
    const advice = "A pipeline belongs to a group. Ask an administrator to add you to one.";
    return Dialog(
      { title, onClose },
      Loaded({ from: start }, () => Empty({ title: "You are in no group" }, advice)),
    );
  }
  const before = stored ?? {
    name: notebook ? nameAfter(notebook.name) : "",
    ownerGroup: notebook?.group ?? (groups.find((each) => each.ready) ?? groups[0]).group,
    options: { retries: 1, backoffMinutes: 5, timeoutMinutes: 120 },
    sql,
    notebook,
  };
  return PipelineForm({
    title,
    before,
    groups,
    resourceVersion,
    mayChoose: !(pipeline || sql || notebook),
    onClose,
    onSaved,
  });
});

const nameAfter = (file) =>
  file
    .toLowerCase()
    .replace(/\.ipynb$/, "")
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^[^a-z]+/, "")
    .slice(0, 40)
    .replace(/-$/, "");

function valuesOf(before, isNew) {
  const [task] = before.tasks ?? [];
  const { name, objectVersion, params = {}, connections = [] } = before.notebook ?? {};
  return {
    ...before.options,
    kind: before.notebook ? "notebook" : "statement",
    name: before.name,
    ownerGroup: before.ownerGroup,
    description: before.description ?? "",
    sql: task?.sql ?? before.sql ?? "",
    table: task?.into?.table ?? "",
    write: task?.into?.write ?? "replace",
    params: Object.entries(before.params ?? {}),
    notebook: { name, objectVersion, params, connections: connections.join(", ") },
    timing: timingOf(before.schedule, isNew ? "daily" : "never"),
  };
}

function workOf({ kind, notebook, sql, table, write }, before) {
  if (kind === "notebook") return { notebook: { ...notebook, connections: commaList(notebook.connections) } };
  const [task] = before.tasks ?? [];
  const into = table.trim() ? { ...task?.into, table: table.trim(), write } : undefined;
  // Only a task can say where its rows go.
  return task || into ? { tasks: [{ name: "run", ...task, sql, into }] } : { sql };
}

function documentOf(values, before) {
  const numbers = ["retries", "backoffMinutes", "timeoutMinutes"].map((key) => [key, Number(values[key])]);
  return {
    ...workOf(values, before),
    description: values.description,
    params: pairsAsObject(values.params),
    schedule: scheduleOf(values.timing),
    options: { ...before.options, ...Object.fromEntries(numbers) },
  };
}

const PipelineForm = component(function PipelineForm({
  before,
  groups,
  resourceVersion,
  mayChoose,
  onSaved,
  ...dialog
}) {
  const go = useGo();
  const isNew = !resourceVersion;
  const [values, bind] = useFields(() => valuesOf(before, isNew));
  const { name, ownerGroup } = values;
  const create = async () => {
    await post("/pipelines", { ...documentOf(values, before), name, ownerGroup });
    go(pipelinePage(name));
  };
  const update = async () => {
    await put(pipelineApi(name), { ...documentOf(values, before), resourceVersion });
    onSaved?.();
  };
  const saving = isNew
    ? { onSubmit: create, submit: "Create pipeline", done: `${name} is created.` }
    : { onSubmit: update, done: `${name} is saved.` };
  const number = (label, key) => TextField({ label, type: "number", required: true, ...bind(key) });
  return FormDialog(
    { ...dialog, ...saving, wide: true },
    div(
      { className: "columns" },
      isNew && TextField({ label: "Name", hint: NAME_RULE, required: true, maxLength: 40, ...bind("name") }),
      isNew &&
        SelectField({
          label: "Owner group",
          hint: "It runs with this group's access.",
          error: groups.find((each) => each.group === ownerGroup && !each.ready)?.message,
          options: groups.map((each) => each.group),
          ...bind("ownerGroup"),
        }),
      TextField({ label: "Description", ...bind("description") }),
    ),
    div(
      { className: "work-and-timing" },
      div(
        { className: "stack" },
        mayChoose && Switch({ label: "What it runs", options: KINDS, ...bind("kind") }),
        values.kind === "notebook"
          ? NotebookFields({ group: ownerGroup, ...bind("notebook") })
          : StatementFields({ values, bind }),
      ),
      div(
        { className: "stack" },
        TimingFields(bind("timing")),
        details(
          summary("Retries and time limit"),
          div(
            { className: "columns" },
            number("Retries", "retries"),
            number("Minutes between attempts", "backoffMinutes"),
            number("Time limit in minutes", "timeoutMinutes"),
          ),
        ),
      ),
    ),
  );
});

// The projects of the caller's groups.
import { get, post } from "../kit/api.js";
import { SelectField, TextField } from "../kit/controls.js";
import { DialogButton, FormDialog } from "../kit/dialogs.js";
import { When } from "../kit/format.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Empty, Loaded } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { useMe } from "../kit/me.js";
import { component } from "../kit/react.js";
import { Link, useGo } from "../kit/router.js";
import { describeSchedule } from "../pipelines/cron.js";
import { projectPage } from "./context.js";
import { SlugField } from "./fields.js";

export const scheduleText = (schedule) =>
  schedule?.enabled ? describeSchedule(`${schedule.cron} (${schedule.timezone})`) : "Only when started";

const COLUMNS = [
  { title: "Name", sort: (row) => row.name, cell: (row) => Link({ to: projectPage(row.name) }, row.name) },
  { title: "Group", sort: (row) => row.ownerGroup, cell: (row) => row.ownerGroup },
  { title: "Runs", cell: (row) => scheduleText(row.schedule) },
  { title: "Created by", cell: (row) => row.createdBy },
  { title: "Created", sort: (row) => row.createdAt, cell: (row) => When({ at: row.createdAt }) },
];

const NewProject = component(function NewProject({ onClose }) {
  const { groups } = useMe();
  const go = useGo();
  const [values, bind] = useFields({ name: "", ownerGroup: groups[0], description: "" });
  const create = async () => go(projectPage((await post("/governance/projects", values)).name));
  return FormDialog(
    { title: "New project", submit: "Create", onSubmit: create, onClose },
    SlugField({ maxLength: 40, ...bind("name") }),
    SelectField({
      label: "Group",
      hint: "Its members can see and change the project.",
      options: groups,
      ...bind("ownerGroup"),
    }),
    TextField({ label: "Description", rows: 2, ...bind("description") }),
  );
});

export const Projects = component(function Projects() {
  const loaded = useLoad(() => get("/governance/projects"), []);
  const hasGroup = useMe().groups.length > 0;
  const create =
    hasGroup &&
    DialogButton({ kind: "primary", dialog: (onClose) => NewProject({ onClose }) }, "New project");
  const empty = Empty(
    { title: "No projects yet", action: create },
    hasGroup
      ? "A project takes spreadsheets and databases through your rules into clean tables. Create one, and it shows you each step."
      : "A project belongs to a group, and you are in none. Ask an administrator to add you to one.",
  );
  return Loaded({ from: loaded }, ({ projects }) =>
    Listing({
      label: "Projects",
      rows: projects,
      columns: COLUMNS,
      textOf: (row) => `${row.name} ${row.ownerGroup}`,
      actions: create,
      empty,
    }),
  );
});

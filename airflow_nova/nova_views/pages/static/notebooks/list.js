// The notebooks of the caller's groups.
import { get } from "../kit/api.js";
import { DialogButton } from "../kit/dialogs.js";
import { bytes, When } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Empty, Loaded, Page } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { useMe } from "../kit/me.js";
import { component } from "../kit/react.js";
import { Link } from "../kit/router.js";
import { ScheduleDialog } from "../pipelines/schedule_dialog.js";
import { notebookPage } from "./addresses.js";
import { PublishDialog } from "./publish_dialog.js";

const scheduling = (notebook) =>
  DialogButton({ kind: "small", dialog: (onClose) => ScheduleDialog({ notebook, onClose }) }, "Schedule");
const COLUMNS = [
  {
    title: "Notebook",
    sort: (each) => each.name,
    cell: ({ group, name }) => Link({ to: notebookPage(group, name) }, name),
  },
  { title: "Group", sort: (each) => each.group, cell: (each) => each.group },
  { title: "Published", sort: (each) => each.uploadedAt, cell: (each) => When({ at: each.uploadedAt }) },
  { title: "By", cell: (each) => each.uploadedBy },
  { title: "Size", number: true, sort: (each) => each.size, cell: (each) => bytes(each.size) },
  { title: "Actions", hideTitle: true, number: true, cell: scheduling },
];

export const NotebooksPage = component(function NotebooksPage() {
  const list = useLoad((signal) => get("/notebooks", {}, { signal }), []);

  const hasGroup = useMe().groups.length > 0;
  const dialog = (onClose) => PublishDialog({ published: list.data, onClose });
  const advice = hasGroup
    ? "Press “Publish a notebook” and choose an .ipynb file. You can then run it on a schedule, with parameters."
    : "A notebook belongs to a group. Ask an administrator to add you to one.";
  const table = (rows) =>
    Listing({
      label: "Notebooks",
      columns: COLUMNS,
      rows,
      textOf: ({ group, name }) => `${group} ${name}`,
      keyOf: ({ group, name }) => `${group}/${name}`,
      empty: Empty({ title: "No notebooks yet" }, advice),
    });
  return Page(
    {
      title: "Notebooks",
      about: "Jupyter notebooks that your groups have published, for pipelines to run.",
      actions: hasGroup && DialogButton({ kind: "primary", dialog }, "Publish a notebook"),
    },
    Loaded({ from: list }, table),
  );
});

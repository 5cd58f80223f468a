// Branches, what this one changes, and its history.
import { get, path, post, remove } from "../kit/api.js";
import { Dialog, DialogButton, FormDialog } from "../kit/dialogs.js";
import { When } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Badge, Card, Empty, Loaded } from "../kit/layout.js";
import { Pager } from "../kit/pager.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { Link, useGo } from "../kit/router.js";
import { Table } from "../kit/tables.js";
import { AskingDialog, Changes, shortId } from "./changes.js";
import { MAIN, projectPage, useProject } from "./context.js";
import { EditButton, Section, Text } from "./entries.js";
import { SlugField } from "./fields.js";

const { code, div, p } = tags;
const PAGE_SIZE = 15;
const branchPage = (project, branch) => `${projectPage(project.name, branch)}/branches`;

const NewBranch = component(function NewBranch({ onClose }) {
  const project = useProject();
  const go = useGo();
  const [name, setName] = useState("");
  const create = async () => go(branchPage(project, (await post(`${project.root}/branches`, { name })).name));
  return FormDialog(
    { title: "New branch", submit: "Create", onSubmit: create, onClose },
    p(
      { className: "muted" },
      "It starts as a copy of main. Change and run it freely, and merge it when it is right.",
    ),
    SlugField({ maxLength: 32, value: name, onChange: setName }),
  );
});

const MergeButton = component(function MergeButton({ source, into, ...props }) {
  const project = useProject();
  const go = useGo();
  const dialog = (onClose) =>
    AskingDialog({
      title: `Merge ${source} into ${into}`,
      about:
        into === MAIN
          ? "The next run of main uses these changes, and any to policies hold at once."
          : `${into} gets these changes.`,
      submit: "Merge",
      names: { source, into },
      ask: (answers) => post(`${project.root}/merges`, { source, into, ...answers }),
      done: `Merged ${source} into ${into}.`,
      onDone: () => (into === project.branch ? project.refresh() : go(branchPage(project, into))),
      onClose,
    });
  return EditButton({ dialog, ...props });
});

const DeleteButton = component(function DeleteButton({ name }) {
  const project = useProject();
  const go = useGo();
  const dialog = (onClose) =>
    AskingDialog({
      title: `Delete the branch ${name}?`,
      about: "Its runs and their tables stay. Any changes that main lacks are listed here, and are lost.",
      submit: "Delete the branch",
      kind: "danger",
      ask: ({ confirm }) => remove(project.root + path`/branches/${name}`, { confirm }),
      done: `Deleted ${name}.`,
      onDone: () => (name === project.branch ? go(branchPage(project, MAIN)) : project.refresh()),
      onClose,
    });
  return EditButton({ kind: "small danger", "aria-label": `Delete ${name}`, dialog }, "Delete");
});

const Diff = component(function Diff({ query, empty }) {
  const { api, commit } = useProject();
  const diff = useLoad(() => get(`${api}/diff`, { ...query, limit: 1000 }), [query, commit]);
  return Loaded({ from: diff }, ({ changes, total }) => Changes({ changes, total, empty }));
});

const History = component(function History() {
  const project = useProject();
  const [offset, setOffset] = useState(0);
  const log = useLoad(
    () => get(`${project.api}/log`, { offset, limit: PAGE_SIZE + 1 }),
    [offset, project.commit],
    { keep: true },
  );
  const actions = ({ id, parents: [parent] }) => {
    const named = (verb) => ({ kind: "small", "aria-label": `${verb} ${shortId(id)}` });
    const show = (onClose) =>
      Dialog(
        { title: `Commit ${shortId(id)}`, wide: true, onClose },
        Diff({ query: { since: parent, until: id } }),
      );
    const restore = (onClose) =>
      AskingDialog({
        title: `Restore the recipe of ${shortId(id)}`,
        about: `A new commit on ${project.branch} makes these changes. The history stays.`,
        submit: "Restore",
        ask: ({ confirm }) => post(`${project.api}/restore`, { commit: id, confirm }),
        done: `Restored ${shortId(id)}.`,
        onDone: () => project.refresh(),
        onClose,
      });
    return div(
      { className: "row end unbroken" },
      id !== project.commit && EditButton({ ...named("Restore"), dialog: restore }, "Restore"),
      parent && DialogButton({ ...named("Changes of"), dialog: show }, "Changes"),
    );
  };
  const columns = [
    { title: "Commit", cell: (row) => code(shortId(row.id)) },
    { title: "Message", cell: (row) => Text(row.message) },
    { title: "Author", cell: (row) => row.author },
    { title: "When", cell: (row) => When({ at: row.at }) },
    { title: "Actions", hideTitle: true, cell: actions },
  ];
  const table = ({ commits }) => {
    const rows = commits.slice(0, PAGE_SIZE);
    return Fragment(
      Table({ label: "History", columns, rows, keyOf: (row) => row.id }),
      Pager({
        offset,
        size: PAGE_SIZE,
        shown: rows.length,
        hasMore: commits.length > PAGE_SIZE,
        onChange: setOffset,
      }),
    );
  };
  return Card({ title: `History of ${project.branch}` }, Loaded({ from: log }, table));
});

export const Branches = component(function Branches() {
  const project = useProject();
  const { branch } = project;
  const known = useLoad(() => get(`${project.root}/branches`), [project.turn], { keep: true });
  const columns = [
    {
      title: "Branch",
      cell: ({ name }) =>
        div(
          { className: "row" },
          Link({ to: branchPage(project, name) }, name),
          name === branch && Badge({ tone: "info" }, "You are here"),
        ),
    },
    { title: "Last change", cell: ({ head }) => Text(head.message) },
    { title: "By", cell: ({ head }) => head.author },
    { title: "When", cell: ({ head }) => When({ at: head.at }) },
    {
      title: "Actions",
      hideTitle: true,
      number: true,
      cell: ({ name }) => name !== MAIN && DeleteButton({ name }),
    },
  ];
  const merges = Fragment(
    MergeButton({ source: MAIN, into: branch }, "Update from main"),
    MergeButton({ source: branch, into: MAIN, kind: "primary" }, "Merge into main"),
  );
  const unchanged = Empty(
    { title: "It has nothing that main lacks" },
    "Edit sources, elements or rules while you are on this branch, and the changes show here.",
  );
  return Section(
    {
      title: "Branches",
      about:
        "Every change is a commit. Try things on a branch, and merge them into main when they are right.",
      actions: EditButton(
        { kind: branch === MAIN ? "primary" : "", dialog: (onClose) => NewBranch({ onClose }) },
        "New branch",
      ),
    },
    Loaded({ from: known }, ({ branches }) =>
      Table({ label: "Branches", columns, rows: branches, keyOf: ({ name }) => name, pageSize: 10 }),
    ),
    branch !== MAIN && Card({ title: `What ${branch} changes`, actions: merges }, Diff({ empty: unchanged })),
    History(),
  );
});

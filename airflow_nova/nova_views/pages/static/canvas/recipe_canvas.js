// A branch's recipe on the canvas. Saving is a commit.
import { get, path, post, put } from "../kit/api.js";
import { TextField } from "../kit/controls.js";
import { ConfirmButton, DialogButton, FormDialog } from "../kit/dialogs.js";
import { useLoad, useSettled } from "../kit/hooks.js";
import { Loaded } from "../kit/layout.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { Canvas } from "./canvas.js";
import { useDraft } from "./draft.js";
import { RecipeGraph } from "./recipe_graph.js";
import { NodeLibrary, NodePanel, Renaming } from "./recipe_panels.js";

const { p } = tags;
const SHAPE = { width: 164, spread: -24 };

export const RecipeCanvas = component(function RecipeCanvas({ project, branch, onSaved }) {
  const address = path`/canvas/recipes/${project}/${branch}`;
  // Each reading starts the editor anew, also one that discards a draft of the same commit.
  const opened = useLoad(async () => ({ ...(await get(address)), readAt: Date.now() }), [address]);
  const reopen = () => {
    opened.reload();
    onSaved?.();
  };
  return Loaded({ from: opened }, (saved) =>
    Editor({ key: saved.readAt, project, branch, address, saved, reopen }),
  );
});

const Committing = component(function Committing({ branch, commit, onClose }) {
  const [message, setMessage] = useState("");
  return FormDialog(
    {
      title: `Commit to ${branch}`,
      submit: "Commit",
      done: `Committed to ${branch}.`,
      onSubmit: () => commit(message),
      onClose,
    },
    TextField({
      label: "Message",
      hint: "Made up from the changes if you leave it empty.",
      value: message,
      onChange: setMessage,
    }),
  );
});

const Editor = component(function Editor({ project, branch, address, saved, reopen }) {
  const { draft, edit, undo, isChanged } = useDraft(saved);
  const [selected, select] = useState();
  const graph = new RecipeGraph(draft, saved);
  const { readOnly } = saved;
  const drawing = {
    commit: saved.commit,
    sources: draft.sources,
    nodes: draft.nodes,
    targets: draft.targets,
  };
  const settled = useSettled(drawing, 400);
  const check = (signal) => (readOnly ? null : post(`${address}/check`, settled, { signal }));
  const checked = useLoad(check, [settled], { keep: true });
  const checking = {
    ...checked,
    loading: checked.loading || JSON.stringify(settled) !== JSON.stringify(drawing),
  };
  const usable = useLoad(() => get(path`/canvas/groups/${saved.ownerGroup}/connections`), []);

  const findings = (checked.data?.findings ?? []).map((finding) => {
    const [about, field] = graph.placeOf(finding.path);
    const where = about ? [about, field?.join(".")] : finding.path.length > 1 ? [finding.path.join(".")] : [];
    const text = [...where, finding.message].filter(Boolean).join(": ");
    return { ...finding, about, field, text, tone: finding.blocksSaving || about ? "bad" : "info" };
  });

  const add = (kind) => {
    const [name, changes] = graph.added(kind, selected);
    edit(changes);
    select(name);
  };
  const nodePanel = () => {
    const own = findings.filter(({ about, field }) => about === selected && field);
    const onRename = (name) => {
      edit(graph.renamed(selected, name));
      select(name);
    };
    const rename = (onClose) => Renaming({ name: selected, taken: graph.names, onRename, onClose });
    return {
      title: `${graph.kind(selected)?.title ?? "Node"}: ${selected}`,
      // Mappings and policies know a committed source by its name.
      actions:
        !Object.hasOwn(saved.sources, selected) && DialogButton({ kind: "small", dialog: rename }, "Rename"),
      content: NodePanel({
        graph,
        name: selected,
        errors: Object.fromEntries(own.map(({ field, message }) => [field.join("."), message])),
        columns: checked.data?.columns ?? {},
        connections: usable.data?.connections.map(({ name }) => name),
        onEdit: (changes) => edit(changes, selected),
      }),
    };
  };
  const links = graph.drawnLinks();
  const link = links.find(({ id }) => id === selected);
  const linkPanel = link && { title: "Link", content: p(`The rows of ${link.from} go on to ${link.to}.`) };

  const commit = (message) => put(address, { ...drawing, message }).then(reopen);
  const discarding = {
    question: "Discard your changes?",
    consequence: `The canvas goes back to the head of ${branch}.`,
    act: reopen,
  };
  return Canvas({
    label: "The recipe's graph",
    memory: `recipes.${project}`,
    shape: SHAPE,
    nodes: graph.drawnNodes(),
    links,
    selected,
    onSelect: select,
    onLink: (from, to) => edit(graph.linked(from, to)),
    onRemove: (id) => edit(graph.removed(id)),
    refusalOf: (from, to) => graph.refusalOf(from, to),
    notes: findings,
    checking,
    panel: graph.names.includes(selected) ? nodePanel() : linkPanel,
    tools: DialogButton(
      { dialog: (onClose) => NodeLibrary({ kinds: saved.kinds, onAdd: add, onClose }) },
      "Add a node",
    ),
    actions:
      isChanged &&
      Fragment(
        ConfirmButton(discarding, "Discard"),
        DialogButton(
          { kind: "primary", dialog: (onClose) => Committing({ branch, commit, onClose }) },
          "Save",
        ),
      ),
    undo,
    isChanged,
    readOnly,
  });
});

// Saving a load as its next version, and running it.
import { get, path, post, rpc } from "../kit/api.js";
import { ActionButton, TextField } from "../kit/controls.js";
import { FormDialog } from "../kit/dialogs.js";
import { useFields } from "../kit/hooks.js";
import { SAVED } from "../kit/leave_guard.js";
import { component, Fragment, useRef, useState } from "../kit/react.js";
import { useGo } from "../kit/router.js";
import { toast } from "../kit/toasts.js";
import { findingsOf } from "./routes.js";

export const Naming = component(function Naming({ name, description, onSubmit, ...dialog }) {
  const [values, bind] = useFields({ name, description });
  return FormDialog(
    { ...dialog, onSubmit: () => onSubmit(values) },
    TextField({ label: "Name", required: true, maxLength: 200, ...bind("name") }),
    TextField({ label: "Description", rows: 2, ...bind("description") }),
  );
});

export const LoadActions = component(function LoadActions({ load, graph, group, isChanged, onSaved }) {
  const go = useGo();
  const [afterNaming, setAfterNaming] = useState();
  // If its first version is refused, the next try must not make a second pipeline.
  const createdId = useRef();
  const lastSeen = useRef(load?.version);
  const headers = { "Nova-Owner-Group": group };

  const requireNone = (notes) => {
    const obstacle = notes.find(({ tone }) => tone !== "warn");
    if (obstacle) throw new Error(`Nothing was saved. ${obstacle.text}`);
  };
  const requireValid = async () => {
    requireNone(graph.notes());
    const wire = graph.wire();
    requireNone(graph.notes(findingsOf(await rpc("ValidatePipeline", { graph: wire }, { headers }), wire)));
  };
  const addVersion = async (pipelineId) => {
    const { version } = await rpc("CreatePipelineVersion", { pipelineId, graph: graph.wire() });
    toast(`Saved as version ${version.version}.`);
  };
  const saveAgain = async () => {
    const { version } = await get(path`/canvas/loads/${load.name}`);
    if (version !== lastSeen.current) {
      lastSeen.current = version;
      throw new Error(
        `Someone saved version ${version} meanwhile. Reload to see it, or save again to replace it.`,
      );
    }
    await addVersion(load.id);
  };
  const saveFirst = async (names) => {
    if (/^\W*new\W*$/i.test(names.name))
      throw new Error("“new” is the address of this page; choose another name.");
    if (createdId.current) await rpc("UpdatePipeline", { pipelineId: createdId.current, ...names });
    else createdId.current = (await rpc("CreatePipeline", names, { headers })).pipeline.id;
    await addVersion(createdId.current);
    const { loads } = await get("/canvas/loads");
    await afterNaming.next(loads.find(({ id }) => id === createdId.current).name);
  };

  const stay = (name) => (load ? onSaved() : go(path`loads/${name}`, { ...SAVED, replace: true }));
  const run = async (name) => {
    try {
      const { runId } = await post(path`/pipelines/nova/${name}/runs`, {});
      go(path`pipelines/${name}/runs/${runId}`, { ...SAVED, replace: !load });
    } catch (error) {
      toast(`The run did not start: ${error.message}`, "bad");
      stay(name);
    }
  };
  const needsSaving = isChanged || !load?.version;
  const saveAnd = (next, label) => async () => {
    if (needsSaving) await requireValid();
    if (!load) return setAfterNaming({ next, label });
    if (needsSaving) await saveAgain();
    await next(load.name);
  };

  const titles = (kind) => graph.nodes.filter((node) => node.kind === kind).map((node) => graph.title(node));
  return Fragment(
    needsSaving && ActionButton({ act: saveAnd(stay, "Save") }, "Save"),
    ActionButton(
      { kind: "primary", act: saveAnd(run, "Save and run") },
      needsSaving ? "Save and run" : "Run",
    ),
    afterNaming &&
      Naming({
        title: "Name this load",
        name: `${titles("source")[0]} to ${titles("sink")[0]}`.slice(0, 200),
        submit: afterNaming.label,
        onSubmit: saveFirst,
        onClose: () => setAfterNaming(),
      }),
  );
});

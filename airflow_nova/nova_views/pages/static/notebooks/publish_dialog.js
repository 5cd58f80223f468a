// Uploads a notebook, as a new one or as a new version.
import { put } from "../kit/api.js";
import { FileField, SelectField, TextField } from "../kit/controls.js";
import { FormDialog } from "../kit/dialogs.js";
import { useFields } from "../kit/hooks.js";
import { useMe } from "../kit/me.js";
import { component } from "../kit/react.js";
import { useGo } from "../kit/router.js";
import { toast } from "../kit/toasts.js";
import { notebookApi, notebookPage } from "./addresses.js";

/** With `notebook`, as `{group, name}`, the file becomes its next version. `published` lists those that exist. */
export const PublishDialog = component(function PublishDialog({
  notebook,
  published = [],
  onClose,
  onSaved,
}) {
  const go = useGo();
  const { groups } = useMe();
  const [{ group, name, file }, bind, change] = useFields({ group: groups[0], name: "", ...notebook });
  const onSubmit = async () => {
    const { unchanged } = await put(notebookApi(group, name), file, {
      headers: { "Content-Type": "application/json" },
    });
    toast(unchanged ? "The newest version is the same, so nothing was stored." : `${name} is published.`);
    onSaved?.();
    go(notebookPage(group, name));
  };
  const isTaken = published.some((each) => each.group === group && each.name === name);
  return FormDialog(
    {
      title: notebook ? "Publish a new version" : "Publish a notebook",
      submit: "Publish",
      onSubmit,
      onClose,
    },
    FileField({
      label: "Notebook file",
      hint: "An .ipynb file of up to 5 MiB. Its outputs are removed.",
      accept: ".ipynb",
      required: true,
      onChange: ([chosen]) => change({ file: chosen, name: notebook?.name ?? chosen?.name ?? name }),
    }),
    !notebook &&
      TextField({
        label: "Name",
        hint: isTaken && "It exists, so this will be its next version.",
        required: true,
        ...bind("name"),
      }),
    !notebook &&
      SelectField({
        label: "Group",
        hint: "Only its members can read it.",
        options: groups,
        ...bind("group"),
      }),
  );
});

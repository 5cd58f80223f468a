// One published notebook, in any of its versions.
import { get, remove } from "../kit/api.js";
import { Button, SelectField } from "../kit/controls.js";
import { ConfirmButton, DialogButton } from "../kit/dialogs.js";
import { moment } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Card, Empty, Loaded, Page } from "../kit/layout.js";
import { component, Fragment } from "../kit/react.js";
import { useGo, useParameter, useParams } from "../kit/router.js";
import { ScheduleDialog } from "../pipelines/schedule_dialog.js";
import { notebookApi } from "./addresses.js";
import { Cells } from "./cells.js";
import { PublishDialog } from "./publish_dialog.js";

export const NotebookPage = component(function NotebookPage() {
  const { group, name } = useParams();
  const go = useGo();
  const address = notebookApi(group, name);
  const versions = useLoad((signal) => get(`${address}/versions`, {}, { signal }), [address]);
  const [wanted, choose] = useParameter("version");
  const objectVersion = wanted || versions.data?.[0]?.objectVersion;
  const deletion = {
    kind: "danger",
    question: `Delete ${name}?`,
    consequence: "Every version is removed for good. A pipeline that runs one of them fails from then on.",
    act: () => remove(address).then(() => go("notebooks")),
    done: `${name} is deleted.`,
  };
  const publish = (onClose) =>
    PublishDialog({ notebook: { group, name }, onClose, onSaved: versions.reload });
  const schedule = (onClose) => ScheduleDialog({ notebook: { group, name, objectVersion }, onClose });
  const actions = Fragment(
    ConfirmButton(deletion, "Delete"),
    DialogButton({ dialog: publish }, "Publish a new version"),
    DialogButton({ kind: "primary", dialog: schedule }, "Schedule"),
  );
  const show = (all) => {
    const action = Button({ to: "notebooks" }, "See your notebooks");
    if (!all.length)
      return Empty({ title: "There is no such notebook", action }, "It may have been deleted.");
    const options = all.map((each, index) => [
      each.objectVersion,
      `${moment(each.uploadedAt)}, by ${each.uploadedBy}${index ? "" : " (newest)"}`,
    ]);
    const choice = SelectField({
      label: "Version",
      hideLabel: true,
      options,
      value: objectVersion,
      onChange: choose,
    });
    return Card({ title: "Cells", actions: choice }, Version({ address, name, version: objectVersion }));
  };
  return Page(
    {
      title: name,
      trail: [["Notebooks", "notebooks"]],
      about: `Published by the group ${group}. Its outputs are on the pages of its runs.`,
      actions: versions.data?.length > 0 && actions,
    },
    Loaded({ from: versions }, show),
  );
});

const Version = component(function Version({ address, name, version }) {
  const content = useLoad((signal) => get(address, { version }, { signal }), [address, version]);
  return Loaded({ from: content }, (notebook) => Cells({ notebook, file: name }));
});

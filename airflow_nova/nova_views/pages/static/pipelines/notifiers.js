// Who is told of a pipeline's runs.
import { rpc } from "../kit/api.js";
import { CheckField, SelectField, TextField } from "../kit/controls.js";
import { ConfirmButton, DialogButton, FormDialog } from "../kit/dialogs.js";
import { useFields, useLoad } from "../kit/hooks.js";
import { Badge, Empty, Loaded } from "../kit/layout.js";
import { component, Fragment, tags } from "../kit/react.js";
import { Table } from "../kit/tables.js";
import { commaList } from "../kit/typed_lists.js";
import { PairFields, pairsAsObject } from "./fields.js";

const { div, fieldset, legend, span } = tags;
const [SLACK, WEBHOOK] = ["NOTIFICATION_TYPE_SLACK", "NOTIFICATION_TYPE_WEBHOOK"];
const KINDS = { [SLACK]: "Slack", [WEBHOOK]: "Webhook" };
const EVENT = "NOTIFIER_EVENT_RUN_";
const EVENTS = {
  FAILED: "fails",
  PARTIAL: "loads only some tables",
  COMPLETED: "succeeds",
  STARTED: "starts",
  PAUSED: "is paused",
  CANCELED: "is canceled",
};
const eventWords = (event) => ({ ...EVENTS, LATE: "is late" })[event.slice(EVENT.length)];

export const Notifiers = component(function Notifiers({ outline: { id: pipelineId, declaredNotifiers } }) {
  const list = useLoad((signal) => rpc("ListPipelineNotifiers", { pipelineId }, { signal }), [pipelineId]);
  const editing = (notifier) => (onClose) =>
    NotifierDialog({ pipelineId, notifier, onClose, onSaved: list.reload });
  const actions = (notifier) => {
    if (declaredNotifiers.includes(notifier.id))
      return span({ className: "muted" }, "Read-only: set in the pipeline's file");
    const deletion = {
      kind: "small danger",
      question: `Delete the notifier ${notifier.name}?`,
      consequence: "It is told of no more runs, and its secret is forgotten.",
      act: () => rpc("DeletePipelineNotifier", { pipelineId, notifierId: notifier.id }).then(list.reload),
    };
    return div(
      { className: "row end" },
      DialogButton({ kind: "small", dialog: editing(notifier) }, "Edit"),
      ConfirmButton(deletion, "Delete"),
    );
  };
  const columns = [
    { title: "Name", cell: (each) => each.name },
    {
      title: "Posts to",
      cell: (each) => span({ className: "value" }, each.config.url ?? KINDS[each.notificationType]),
    },
    { title: "When a run", cell: (each) => each.events.map(eventWords).join(", ") },
    { title: "Tables", cell: (each) => each.resources.join(", ") || "Any" },
    {
      title: "State",
      cell: (each) => Badge({ tone: each.isEnabled ? "good" : "plain" }, each.isEnabled ? "on" : "off"),
    },
    { title: "Actions", hideTitle: true, number: true, cell: actions },
  ];
  const empty = Empty(
    { title: "No one is told of its runs" },
    "Add a notifier to hear of failures in Slack, or through a webhook.",
  );
  return Fragment(
    div({ className: "row end" }, DialogButton({ dialog: editing() }, "Add a notifier")),
    Loaded({ from: list }, ({ notifiers }) =>
      Table({ label: "Notifiers", columns, rows: notifiers, keyOf: (each) => each.id, empty }),
    ),
  );
});

/** A secret that is left out is kept, and no headers at all remove the stored ones. */
function configOf({ notificationType, url, headers, dropsHeaders }) {
  if (notificationType === SLACK) return { url: url || undefined };
  const given = pairsAsObject(headers);
  return { url, headers: dropsHeaders || Object.keys(given).length ? given : undefined };
}

const NotifierDialog = component(function NotifierDialog({ pipelineId, notifier: before, onClose, onSaved }) {
  const [values, bind, change] = useFields({
    name: "",
    notificationType: SLACK,
    isEnabled: true,
    events: [`${EVENT}FAILED`, `${EVENT}PARTIAL`],
    ...before,
    url: before?.config.url ?? "",
    tables: before?.resources.join(", ") ?? "",
    headers: [],
  });
  const { name, notificationType, isEnabled, events } = values;
  const onSubmit = async () => {
    const notifier = {
      name,
      notificationType,
      isEnabled,
      events,
      resources: commaList(values.tables),
      config: configOf(values),
    };
    await rpc(before ? "UpdatePipelineNotifier" : "CreatePipelineNotifier", {
      pipelineId,
      notifierId: before?.id,
      notifier,
    });
    onSaved();
  };
  const choice = (event) =>
    CheckField({
      key: event,
      label: eventWords(event),
      value: events.includes(event),
      onChange: (on) => change({ events: on ? [...events, event] : events.filter((each) => each !== event) }),
    });
  const hasHeaders = before?.secretRefs.headers;
  const slack = TextField({
    label: "Slack webhook URL",
    type: "password",
    autoComplete: "new-password",
    required: !before,
    hint: before
      ? "Leave it empty to keep the stored one."
      : "From Slack's Incoming Webhooks. It is never shown again.",
    ...bind("url"),
  });
  const webhook = Fragment(
    TextField({ label: "URL", type: "url", required: true, ...bind("url") }),
    PairFields({
      label: "Secret headers",
      noun: "header",
      hint: hasHeaders && "Some are stored. Those that you add replace them all.",
      secret: true,
      ...bind("headers"),
    }),
    hasHeaders && CheckField({ label: "Remove the stored headers", ...bind("dropsHeaders") }),
  );
  // A Slack URL is a secret, and must not turn into a webhook's plain one.
  const setKind = (kind) => change({ notificationType: kind, url: "" });
  return FormDialog(
    {
      title: before ? "Edit the notifier" : "Add a notifier",
      onSubmit,
      onClose,
      done: "The notifier is saved.",
    },
    div(
      { className: "columns" },
      TextField({ label: "Name", required: true, maxLength: 200, ...bind("name") }),
      SelectField({
        label: "Kind",
        options: Object.entries(KINDS),
        disabled: !!before,
        value: notificationType,
        onChange: setKind,
      }),
    ),
    notificationType === SLACK ? slack : webhook,
    fieldset(
      legend("Tell it when a run"),
      div(
        { className: "choices" },
        Object.keys(EVENTS).map((each) => choice(EVENT + each)),
      ),
    ),
    TextField({
      label: "Only about these tables",
      hint: "Their names in the source, with commas between them.",
      ...bind("tables"),
    }),
    CheckField({ label: "Turned on", ...bind("isEnabled") }),
  );
});

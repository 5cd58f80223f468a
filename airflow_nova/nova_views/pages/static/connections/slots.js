// The replication slots that loads of changes keep on Postgres sources.
import { get, path, remove } from "../kit/api.js";
import { ConfirmButton } from "../kit/dialogs.js";
import { bytes } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Badge, Empty, Loaded, Notice } from "../kit/layout.js";
import { component, Fragment, tags } from "../kit/react.js";
import { Table } from "../kit/tables.js";

const { div, p, span } = tags;

export const Slots = component(function Slots() {
  const listing = useLoad(() => get("/slots"), []);
  const readers = ({ pipelines, used }) =>
    pipelines.length
      ? pipelines.join(", ")
      : used
        ? "Another group's pipeline"
        : Badge({ tone: "warn" }, "no pipeline");
  const dropping = ({ name, connection, used }) =>
    ConfirmButton(
      {
        kind: "small danger",
        question: `Drop the slot ${name}?`,
        consequence: used
          ? "A pipeline reads this slot. It loses the changes that it has not read, and must reload its tables."
          : "The source frees the log that it keeps for this slot. Whatever still reads it must reload its tables.",
        act: () => remove(path`/slots/${name}`, { connection, force: used }).then(listing.reload),
        done: "The slot is dropped.",
      },
      "Drop",
    );
  return Loaded({ from: listing }, ({ slots, unread }) =>
    Fragment(
      unread.map(({ connection, error }, key) =>
        Notice({ key, tone: "warn" }, `${connection} did not answer: ${error}`),
      ),
      Table({
        label: "Replication slots",
        rows: slots,
        keyOf: ({ connection, name }) => `${connection}/${name}`,
        empty: Empty(
          { title: "No replication slots" },
          "A load makes one when it first runs on a PostgreSQL source whose replication is cdc.",
        ),
        columns: [
          {
            title: "Slot",
            cell: ({ name, warning }) =>
              div(span({ className: "mono" }, name), warning && p({ className: "hint wrong" }, warning)),
          },
          { title: "Connection", cell: ({ connection }) => connection },
          {
            title: "Log kept",
            number: true,
            sort: (slot) => slot.retainedBytes,
            cell: (slot) => bytes(slot.retainedBytes),
          },
          {
            title: "State",
            cell: ({ active }) => Badge({ tone: active ? "info" : "plain" }, active ? "being read" : "idle"),
          },
          { title: "Read by", cell: readers },
          { title: "Actions", hideTitle: true, number: true, cell: dropping },
        ],
      }),
    ),
  );
});

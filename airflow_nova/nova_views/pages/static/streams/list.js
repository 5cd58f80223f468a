// The streams of the caller's groups.
import { path } from "../kit/api.js";
import { Button } from "../kit/controls.js";
import { count, When } from "../kit/format.js";
import { Code, Empty, Loaded, Page, State } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { component, Fragment, tags, useState } from "../kit/react.js";
import { Link } from "../kit/router.js";
import { StopButton, tableOf, useLag, useStreams } from "./stream.js";

const { code, p, span } = tags;
const EXAMPLE = `kind: StreamApp
name: orders
source: {connectionRef: events, topic: shop.orders}
sink: {table: live.orders, mode: merge, mergeKeys: [id]}`;

const Lag = component(function Lag({ name }) {
  const { data, error } = useLag(name);
  if (error) return span({ className: "wrong", title: error.message }, "Unknown");
  return data ? count(data.lag) : span({ className: "muted" }, "Asking Kafka…");
});

const LagOnRequest = component(function LagOnRequest({ name }) {
  const [isWanted, setWanted] = useState(false);
  return isWanted ? Lag({ name }) : Button({ kind: "small", onClick: () => setWanted(true) }, "Measure");
});

export const StreamsPage = component(function StreamsPage() {
  const list = useStreams();

  const state = ({ phase, last_error: error }) =>
    Fragment(State({ state: phase }), error && p({ className: "value wrong", title: error }, error));
  const columns = [
    {
      title: "Stream",
      sort: (each) => each.name,
      cell: ({ name }) => Link({ to: path`streams/${name}` }, name),
    },
    { title: "State", sort: (each) => each.phase, cell: state },
    { title: "Topic", cell: (each) => each.source_topic },
    { title: "Table", cell: tableOf },
    {
      title: "Last wrote",
      sort: (each) => each.last_checkpoint_at,
      cell: (each) => When({ at: each.last_checkpoint_at }),
    },
    { title: "Messages behind", number: true, cell: ({ name }) => LagOnRequest({ name }) },
    {
      title: "Actions",
      hideTitle: true,
      number: true,
      cell: (stream) => StopButton({ stream, kind: "small", onDone: list.reload }),
    },
  ];
  const textOf = (each) => `${each.name} ${each.source_topic} ${tableOf(each)}`;
  const empty = Empty(
    {
      title: "No streams yet",
      action: Code({ label: "A stream's file", style: { textAlign: "left" } }, EXAMPLE),
    },
    "Add a Kafka ",
    Link({ to: "connections" }, "connection"),
    ", put a file like this one in a bundle's resources, and run ",
    code("nova bundle deploy"),
    ".",
  );
  return Page(
    { title: "Streams", about: "Kafka topics that are loaded into tables, a small batch at a time." },
    Loaded({ from: list }, ({ streams }) =>
      Listing({ label: "Streams", columns, rows: streams, textOf, empty }),
    ),
  );
});

// One stream: how far behind it is, and its batches.
import { Button } from "../kit/controls.js";
import { count, When } from "../kit/format.js";
import { Card, Empty, Facts, Loaded, Notice, Page, Problem, State } from "../kit/layout.js";
import { component, Fragment } from "../kit/react.js";
import { useParams } from "../kit/router.js";
import { Table } from "../kit/tables.js";
import { pipelinePage } from "../pipelines/addresses.js";
import { RunHistory } from "../pipelines/runs.js";
import { TableLink } from "../pipelines/table_link.js";
import { StopButton, tableOf, useLag, useStreams } from "./stream.js";

const trail = [["Streams", "streams"]];
const STOPPED = {
  Paused: "It is stopped. When you resume it, it goes on from where it was.",
  NotScheduled: "Its file or its deploy target turns it off. The next deploy undoes a resume from here.",
};
const PARTITION_COLUMNS = Object.entries({
  partition: "Partition",
  offset: "Next offset",
  end: "End of the topic",
  lag: "Behind",
}).map(([key, title]) => ({
  title,
  number: true,
  sort: (row) => Number(row[key]),
  cell: (row) => count(row[key]),
}));

export const StreamPage = component(function StreamPage() {
  const { name } = useParams();
  const list = useStreams();
  if (list.error && !list.data) return Page({ title: name, trail }, Loaded({ from: list }));
  return Loaded({ from: list }, ({ streams }) => {
    const stream = streams.find((each) => each.name === name);
    if (!stream) {
      const advice = "It may have been deleted, or belong to a group that you are not in.";
      return Page({ title: name, trail }, Empty({ title: "There is no such stream" }, advice));
    }
    const actions = Fragment(
      Button({ to: pipelinePage(name) }, "Open its pipeline"),
      StopButton({ stream, kind: stream.stopped && "primary", onDone: list.reload }),
    );
    const facts = {
      Topic: stream.source_topic,
      Connection: stream.source_connection,
      Table: stream.last_checkpoint_at ? TableLink({ name: tableOf(stream) }) : tableOf(stream),
      Mode: stream.sink_mode,
      Group: stream.owner_group,
      "Last batch": When({ at: stream.last_submitted_at }),
      "Last wrote": When({ at: stream.last_checkpoint_at }),
    };
    const failure =
      stream.reason === "NotLoaded" ? "Airflow could not load this stream" : "Its last batch failed";
    return Page(
      { title: name, trail, badges: State({ state: stream.phase }), actions },
      Problem({ title: failure, error: stream.last_error }),
      stream.stopped && Notice({ tone: "warn" }, STOPPED[stream.reason]),
      Card(Facts({ facts })),
      Lag({ name }),
      Card(
        { title: "Batches" },
        RunHistory({ name, advice: "The first batch starts when its schedule is next due." }),
      ),
    );
  });
});

const Lag = component(function Lag({ name }) {
  const lag = useLag(name);
  return Card(
    { title: lag.data ? `Messages behind: ${count(lag.data.lag)}` : "Messages behind" },
    Loaded({ from: lag }, ({ partitions }) =>
      Table({ label: "Partitions", columns: PARTITION_COLUMNS, rows: partitions, pageSize: 12 }),
    ),
  );
});

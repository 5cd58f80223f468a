// What the list and the page of one stream share.
import { get, patch, path } from "../kit/api.js";
import { ActionButton } from "../kit/controls.js";
import { useLoad } from "../kit/hooks.js";
import { component } from "../kit/react.js";

const streamApi = (name) => path`/streams/nova/${name}`;

export const useStreams = () => useLoad((signal) => get("/streams", {}, { signal }), [], { every: 10_000 });

/** It asks Kafka, so a list asks only for the streams that someone wants to know of. */
export const useLag = (name) =>
  useLoad((signal) => get(`${streamApi(name)}/lag`, {}, { signal }), [name], { every: () => 30_000 });

export const tableOf = (stream) => `${stream.sink_catalog}.${stream.sink_table}`;

export const StopButton = component(function StopButton({ stream: { name, stopped }, onDone, ...props }) {
  const act = () => patch(streamApi(name), { stopped: !stopped }).then(onDone);
  const done = stopped
    ? `${name} goes on from where it stopped.`
    : `${name} is stopped, and keeps its place in the topic.`;
  return ActionButton({ act, done, ...props }, stopped ? "Resume" : "Stop");
});

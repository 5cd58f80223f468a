// Testing a connection, and saying what came of it.
import { post } from "../kit/api.js";
import { plural } from "../kit/format.js";

/** Resolves to a sentence, or fails with the cause. */
export async function tryConnection(trial) {
  const { tables } = await post("/canvas/connections/test", trial);
  return tables === null ? "Connected." : `Connected. It has ${plural(tables, "table")}.`;
}

/** A connection that may be either is tried as a source, unless it is a bucket, which may hold no file yet. */
export function connectorOf({ connectors, type }, library) {
  const kinds = type === "s3" ? ["sink", "source"] : ["source", "sink"];
  const kind = kinds.find((each) => connectors[each]);
  return library.connectors.find((each) => each.kind === kind && each.name === connectors[kind]);
}

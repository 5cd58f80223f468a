// Tables and runs, as the pages of other sections show them.
import { inSql, pageOf } from "../catalog/names.js";
import { runPage } from "../pipelines/addresses.js";

export const logPage = (run) => runPage(run.pipeline, run.pipelineRunId);
export const tablePage = (name) => pageOf(...name.split("."));

export function quotedTable(name) {
  const [catalog, schema, table] = name.split(".");
  return inSql({ catalog, schema, table });
}

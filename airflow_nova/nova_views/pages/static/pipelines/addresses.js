// Where a pipeline and its runs are: in the API, among these pages, and among Airflow's own.
import { path } from "../kit/api.js";

export const pipelineApi = (name) => path`/pipelines/nova/${name}`;
export const runApi = (name, runId) => pipelineApi(name) + path`/runs/${runId}`;
export const taskApi = (name, runId, task) => runApi(name, runId) + path`/tasks/${task}`;

export const pipelinePage = (name) => path`pipelines/${name}`;
export const runPage = (name, runId) => pipelinePage(name) + path`/runs/${runId}`;

export const dagPage = (name) => path`/dags/nova__${name}`;
export const dagRunPage = (name, runId) => dagPage(name) + path`/runs/${runId}`;

import { path } from "../kit/api.js";

export const notebookApi = (group, name) => path`/notebooks/${group}/${name}`;
export const notebookPage = (group, name) => path`notebooks/${group}/${name}`;

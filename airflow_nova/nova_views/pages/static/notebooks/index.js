import { Routes } from "../kit/router.js";
import { NotebookPage } from "./detail.js";
import { NotebooksPage } from "./list.js";

export default function Notebooks() {
  return Routes({ routes: { "": NotebooksPage(), ":group/:name": NotebookPage() } });
}

import { Routes } from "../kit/router.js";
import { PipelinePage } from "./detail.js";
import { AllRunsPage, PipelinesPage } from "./list.js";
import { RunPage } from "./run.js";

export default function Pipelines() {
  const routes = {
    "": PipelinesPage(),
    // No pipeline's name starts with an underscore.
    _runs: AllRunsPage(),
    ":name/runs/:runId": RunPage(),
    ":name/*": PipelinePage(),
  };
  return Routes({ routes });
}

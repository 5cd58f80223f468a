import { Routes } from "../kit/router.js";
import { StreamPage } from "./detail.js";
import { StreamsPage } from "./list.js";

export default function Streams() {
  return Routes({ routes: { "": StreamsPage(), ":name": StreamPage() } });
}

import { Routes } from "../kit/router.js";
import { CatalogPage, SchemaPage } from "./contents.js";
import { Overview } from "./overview.js";
import { TablePage } from "./table.js";

export default () =>
  Routes({
    routes: {
      "": Overview(),
      ":catalog": CatalogPage(),
      ":catalog/:schema": SchemaPage(),
      ":catalog/:schema/:table/*": TablePage(),
    },
  });

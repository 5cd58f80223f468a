import { get } from "../kit/api.js";
import { useLoad } from "../kit/hooks.js";
import { Page, Tabs } from "../kit/layout.js";
import { Routes } from "../kit/router.js";
import { QueryLog } from "./log.js";
import { SavedQueries } from "./saved.js";
import { Warehouses } from "./warehouses.js";
import { Workbench } from "./workbench.js";

const TABS = [
  ["Editor", "sql"],
  ["Saved queries", "sql/saved"],
  ["Query log", "sql/log"],
  ["Warehouses", "sql/warehouses"],
];

export default function Sql() {
  const warehouses = useLoad(() => get("/warehouses"), []);
  const warehouse = warehouses.data?.find((each) => each.yours);
  return Page(
    { title: "SQL" },

    Tabs({ label: "SQL", tabs: TABS }),
    Routes({
      routes: {
        "": Workbench({ warehouse }),
        saved: SavedQueries(),
        log: QueryLog(),
        warehouses: Warehouses({ warehouses }),
      },
    }),
  );
}

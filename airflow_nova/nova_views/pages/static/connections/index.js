// Connections, the slots on their Postgres servers, and who read their secrets.
import { get } from "../kit/api.js";
import { Button } from "../kit/controls.js";
import { useLoad } from "../kit/hooks.js";
import { Loaded, Page, Tabs } from "../kit/layout.js";
import { useMe } from "../kit/me.js";
import { useState } from "../kit/react.js";
import { Routes } from "../kit/router.js";
import { useLibrary } from "./library.js";
import { ConnectionList } from "./list.js";
import { NewConnection } from "./new_connection.js";
import { BreakGlassLog } from "./secrets.js";
import { Slots } from "./slots.js";

export default function Connections() {
  const listing = useLoad(() => get("/canvas/connections"), []);
  const library = useLibrary();
  const [isAdding, setAdding] = useState(false);
  const create = Button({ kind: "primary", onClick: () => setAdding(true) }, "New connection");
  const tabs = [
    ["All", "connections"],
    ["Replication slots", "connections/slots"],
    useMe().is_admin && ["Emergency reads", "connections/break-glass"],
  ];
  const routes = {
    "": Loaded({ from: library }, (found) => ConnectionList({ listing, library: found, create })),
    slots: Slots(),
    "break-glass": BreakGlassLog(),
  };
  return Page(
    {
      title: "Connections",
      about: "Where pipelines read and write. Secrets are encrypted, and not shown again.",
      actions: create,
    },
    Tabs({ label: "Connections", tabs }),
    Routes({ routes }),
    isAdding && NewConnection({ onCreated: listing.reload, onClose: () => setAdding(false) }),
  );
}

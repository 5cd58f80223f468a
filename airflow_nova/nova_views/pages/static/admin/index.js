import { Empty, Page, Tabs } from "../kit/layout.js";
import { useMe } from "../kit/me.js";
import { Routes } from "../kit/router.js";
import { AuditLog } from "./audit.js";
import { GroupPage } from "./group.js";
import { Groups } from "./groups.js";
import { Users } from "./users.js";

const TABS = [
  ["Groups", "admin"],
  ["Users", "admin/users"],
  ["Audit log", "admin/audit"],
];
const tab = (content) =>
  Page({ title: "Administration" }, Tabs({ label: "Administration", tabs: TABS }), content);

export default function Administration() {
  if (!useMe().is_admin)
    return Empty({ title: "These pages are for administrators" }, "Ask one of them to change your groups.");
  return Routes({
    routes: { "": tab(Groups()), users: tab(Users()), audit: tab(AuditLog()), "groups/:group": GroupPage() },
  });
}

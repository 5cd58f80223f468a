// A project's row filters and column masks.
import { SelectField } from "../kit/controls.js";
import { Empty, Notice } from "../kit/layout.js";
import { Listing } from "../kit/listing.js";
import { component, useState } from "../kit/react.js";
import { MAIN, rowsOf, useProject } from "./context.js";
import { EditButton, EntryDialog, Section, useOpenEntry } from "./entries.js";
import { filled } from "./patches.js";
import { POLICY_COLUMNS, usePolicyForm } from "./policy_form.js";
import { PolicyPreview } from "./policy_preview.js";

const PolicyDialog = component(function PolicyDialog({ name, onClose }) {
  const project = useProject();
  const policy = project.policies[name] ?? { exempt: [project.ownerGroup] };
  const [source, setSource] = useState(policy.source);
  const [fields, fieldValues] = usePolicyForm(policy);
  const edited = () => ({ ...fieldValues(), ...filled({ source }) });
  return EntryDialog(
    {
      section: "policies",
      noun: "policy",
      name,
      wide: true,
      edited,
      consequence: "What it hides can then be seen.",
      onClose,
    },
    SelectField({
      label: "Governs",
      hint: "Name columns below as the source does, or by their element.",
      blank: "The whole project",
      options: Object.keys(project.sources),
      value: source,
      onChange: setSource,
    }),
    fields,
  );
});

export const Policies = component(function Policies() {
  const project = useProject();
  const [open, nameColumn, onClose] = useOpenEntry(project.policies);
  const columns = [
    nameColumn,
    { title: "Governs", cell: (row) => row.source ?? "The whole project" },
    ...POLICY_COLUMNS,
  ];
  const empty = Empty(
    { title: "No policies yet" },
    "Whoever may read the catalog sees the project's tables whole. Add a policy to hide rows or columns from some groups.",
  );
  return Section(
    {
      title: "Policies",
      about:
        "Row filters and column masks. They hold on the project's lake tables, and on all that are derived from them.",
      actions: EditButton(
        { kind: "primary", dialog: (close) => PolicyDialog({ onClose: close }) },
        "New policy",
      ),
    },
    project.branch !== MAIN &&
      Notice(
        { tone: "warn" },
        "Only main's policies are in force, and the preview shows those. These hold once they are merged.",
      ),
    Listing({ label: "Policies", rows: rowsOf(project.policies), columns, empty }),
    PolicyPreview({ key: project.commit, tables: project.finalTables }),
    open && PolicyDialog({ key: open, name: open, onClose }),
  );
});

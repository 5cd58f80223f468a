// What a project's policies and those on tables share: their fields, and their columns in a list.
import { CheckField, TextField } from "../kit/controls.js";
import { useFields } from "../kit/hooks.js";
import { Badge } from "../kit/layout.js";
import { Fragment, tags } from "../kit/react.js";
import { commaList } from "../kit/typed_lists.js";
import { Names, Sql } from "./entries.js";
import { Repeated } from "./fields.js";
import { filled } from "./patches.js";

const { div } = tags;

/** Returns the fields, and a function that gives the policy as they have it. */
export function usePolicyForm(policy) {
  const [values, bind] = useFields({
    description: policy.description,
    rowFilter: policy.rowFilter,
    roles: policy.roles?.join(", "),
    exempt: policy.exempt?.join(", "),
    masks: (policy.masks ?? []).map((mask) => ({ ...mask, text: mask.columns.join(", ") })),
    active: policy.active ?? true,
  });
  // A column's name may hold a comma, so a mask whose text was not touched keeps its list.
  const maskOf = ({ text, columns, ...mask }) =>
    filled({ columns: text === columns?.join(", ") ? columns : commaList(text), ...mask });
  const edited = () => ({
    ...filled({
      ...values,
      roles: commaList(values.roles),
      exempt: commaList(values.exempt),
      masks: values.masks.map(maskOf),
    }),
    active: values.active,
  });
  const maskFields = (field) =>
    Fragment(
      TextField({ label: "Columns", required: true, placeholder: "email, phone", ...field("text") }),
      TextField({
        label: "Show in their place",
        placeholder: "NULL",
        title: "Such as substr(${column}, 1, 3)",
        code: true,
        ...field("expression"),
      }),
      TextField({ label: "Unless they have the attribute", placeholder: "pii", ...field("unless") }),
    );
  const fields = Fragment(
    TextField({ label: "Description", ...bind("description") }),
    div(
      { className: "columns" },
      TextField({
        label: "Binds the groups",
        hint: "With commas between. Empty for everyone but administrators.",
        ...bind("roles"),
      }),
      TextField({
        label: "Never binds",
        hint: "Keep your own group here. Whoever a policy binds cannot change it.",
        ...bind("exempt"),
      }),
    ),
    TextField({
      label: "Row filter",
      hint: "They see only rows that meet this condition. ${caller.NAME} stands for one of their attributes.",
      placeholder: "region = ${caller.region}",
      code: true,
      rows: 2,
      ...bind("rowFilter"),
    }),
    Repeated({ title: "Column masks", noun: "mask", blank: {}, row: maskFields, ...bind("masks") }),
    CheckField({ label: "In force", ...bind("active") }),
  );
  return [fields, edited];
}

const whom = ({ roles = [], exempt = [] }) =>
  `${roles.join(", ") || "Everyone"}${exempt.length ? `, but not ${exempt.join(", ")}` : ""}`;

export const POLICY_COLUMNS = [
  { title: "Binds", cell: whom },
  { title: "Row filter", cell: (row) => Sql(row.rowFilter) },
  { title: "Masks", cell: (row) => Names((row.masks ?? []).flatMap((mask) => mask.columns)) },
  { title: "State", cell: (row) => (row.active === false ? Badge("Off") : Badge({ tone: "good" }, "On")) },
];

// A pipeline's versions, and what changed between two of them.
import { get } from "../kit/api.js";
import { SelectField } from "../kit/controls.js";
import { count, When } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Badge, Card, Diff, Empty, Loaded } from "../kit/layout.js";
import { component, tags, useState } from "../kit/react.js";
import { useParameter } from "../kit/router.js";
import { Table } from "../kit/tables.js";
import { pipelineApi } from "./addresses.js";

const { button, div, h3, p, span, strong } = tags;
const TONES = { added: "good", removed: "bad", changed: "info" };

export const Versions = component(function Versions({ name, latest }) {
  const list = useLoad((signal) => get(`${pipelineApi(name)}/versions`, {}, { signal }), [name, latest]);
  const [wanted, choose] = useParameter("version");
  return Loaded({ from: list }, ({ versions }) => {
    if (!versions.length)
      return Empty({ title: "No version yet" }, "Saving it on the canvas makes the first.");
    const { number } = versions.find((each) => each.number === Number(wanted)) ?? versions[0];
    const cell = (version) =>
      button(
        {
          type: "button",
          className: "version",
          "aria-pressed": version.number === number,
          onClick: () => choose(version.number),
        },
        span(
          { className: "row" },
          strong(`Version ${version.number}`),
          version.number === latest && Badge("current"),
        ),
        span({ className: "hint" }, When({ at: version.createdAt }), ` by ${version.createdBy}`),
      );
    return div(
      { className: "split" },
      Table({ label: "Versions", columns: [{ title: "Versions", cell }], rows: versions, pageSize: 12 }),
      Changes({ key: number, name, number, others: versions.filter((each) => each.number !== number) }),
    );
  });
});

const Changes = component(function Changes({ name, number, others }) {
  const [since, setSince] = useState(number - 1);
  const address = `${pipelineApi(name)}/versions/${number}/diff`;
  const diff = useLoad((signal) => get(address, { since }, { signal }), [address, since]);
  const options = [
    ...others.map((each) => [each.number, `Changes from version ${count(each.number)}`]),
    [0, "The whole version"],
  ];
  const change = ({ part, change: how, lines }) =>
    div(
      { key: part, className: "stack change" },
      div({ className: "row" }, h3(part), Badge({ tone: TONES[how] }, how)),
      Diff({ label: part, text: lines.slice(1).join("\n") }),
    );
  return Card(
    {
      title: `Version ${number}`,
      actions: SelectField({ label: "Show", hideLabel: true, options, value: since, onChange: setSince }),
    },
    Loaded({ from: diff }, ({ changes }) =>
      changes.length
        ? changes.map(change)
        : p({ className: "muted" }, "The two have the same tasks, parameters and files."),
    ),
  );
});

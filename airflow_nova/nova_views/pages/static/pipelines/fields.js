// Fields that several of these forms have.
import { Button, TextField } from "../kit/controls.js";
import { component, tags } from "../kit/react.js";

const { div, fieldset, legend, p } = tags;

/** The object that `PairFields` stands for. */
export function pairsAsObject(pairs) {
  const named = pairs.filter(([name, value]) => name || value);
  const repeated = named.find(([name], index) => named.findIndex(([other]) => other === name) !== index);
  if (repeated) throw new Error(`The name ${repeated[0]} is given twice; remove one.`);
  return Object.fromEntries(named);
}

/** `value` lists `[name, value]`. `noun` is what one pair is called. */
export const PairFields = component(function PairFields({
  label,
  noun,
  hint,
  secret,
  value: pairs,
  onChange,
}) {
  const row = (pair, index) => {
    const part = (position, title, more) =>
      TextField({
        label: `${title} of ${noun} ${index + 1}`,
        hideLabel: true,
        placeholder: title,
        code: true,
        value: pair[position],
        onChange: (text) => onChange(pairs.with(index, pair.with(position, text))),
        ...more,
      });
    const remove = {
      "aria-label": `Remove ${noun} ${index + 1}`,
      onClick: () => onChange(pairs.toSpliced(index, 1)),
    };
    return div(
      { key: index, className: "pair" },
      part(0, "Name", { autoFocus: !pair[0] }),
      part(1, "Value", secret && { type: "password", autoComplete: "new-password" }),
      Button({ kind: "quiet", ...remove }, "×"),
    );
  };
  return fieldset(
    { className: "pairs" },
    legend(label),
    hint && p({ className: "hint" }, hint),
    pairs.map(row),
    div(Button({ kind: "small", onClick: () => onChange([...pairs, ["", ""]]) }, `Add a ${noun}`)),
  );
});

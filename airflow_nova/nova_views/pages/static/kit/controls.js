// Buttons and labelled fields. A field's `onChange` is given the value, not the event.
import { useAction } from "./hooks.js";
import { Problem } from "./layout.js";
import { classes, component, Fragment, tags, useId } from "./react.js";
import { Link } from "./router.js";
import { toast } from "./toasts.js";

const { button, datalist, div, form, input, label: labelled, option, p, select, span, textarea } = tags;

/** `kind` is any of primary, danger, quiet and small. With `to` it is a link. */
export const Button = component(function Button({ kind, to, ...props }) {
  const className = classes("button", kind);
  return to === undefined
    ? button({ type: "button", className, ...props })
    : Link({ to, className, ...props });
});

/** Awaits `act`, and then shows `done` or the failure. */
export const ActionButton = component(function ActionButton({ act, done, ...props }) {
  const action = useAction(async () => {
    try {
      await act();
      if (done) toast(done);
    } catch (error) {
      toast(error.message, "bad");
    }
  });
  // Not `disabled`, which would take the keyboard's focus away.
  return Button({ "aria-disabled": action.busy, onClick: () => action.busy || action.run(), ...props });
});

/** The child is a function that makes the control from the attributes that tie it to its label. */
const Field = component(function Field({ label, hint, error, hideLabel, required, children: control }) {
  const id = useId();
  const note = error || hint;
  return div(
    { className: classes("field", required && "required") },
    labelled({ htmlFor: id, className: classes(hideLabel && "unseen") }, label),
    control({ id, required, "aria-describedby": note ? `${id}-note` : undefined, "aria-invalid": !!error }),
    note && p({ id: `${id}-note`, className: error ? "hint wrong" : "hint" }, note),
  );
});

const field = (control) =>
  component(({ label, hint, error, hideLabel, required, ...props }) =>
    Field({ label, hint, error, hideLabel, required }, (tied) => control({ ...tied, ...props })),
  );

/** With `rows` it has several lines; `code` sets it in a fixed width; `suggestions` lists values to offer. */
export const TextField = field(({ value, onChange, code, suggestions = [], ...props }) => {
  const list = suggestions.length ? `${props.id}-list` : undefined;
  return Fragment(
    (props.rows ? textarea : input)({
      value: value ?? "",
      onChange: (event) => onChange(event.target.value),
      className: classes(code && "mono"),
      spellCheck: !code,
      autoComplete: "off",
      list,
      ...props,
    }),
    list &&
      datalist(
        { id: list },
        suggestions.map((each) => option({ key: each, value: each })),
      ),
  );
});

/** `options` lists values or `[value, title]`; `blank` titles the choice of none. */
export const SelectField = field(({ value, onChange, options, blank, ...props }) =>
  select(
    { value: value ?? "", onChange: (event) => onChange(event.target.value), ...props },
    blank !== undefined && option({ value: "" }, blank),
    options.map((each) => {
      const [key, title] = Array.isArray(each) ? each : [each, each];
      return option({ key, value: key }, title);
    }),
  ),
);

export const FileField = field(({ onChange, ...props }) =>
  input({ type: "file", onChange: (event) => onChange([...event.target.files]), ...props }),
);

export const CheckField = component(({ label, hideLabel, value, onChange, ...props }) =>
  labelled(
    { className: "check" },
    input({
      type: "checkbox",
      checked: !!value,
      onChange: (event) => onChange(event.target.checked),
      ...props,
    }),
    span({ className: classes(hideLabel && "unseen") }, label),
  ),
);

export const SearchField = component(({ label, ...props }) =>
  TextField({ type: "search", label, hideLabel: true, placeholder: label, ...props }),
);

/** Awaits `onSubmit`, and shows its failure above the buttons. `actions` go before the one that submits. */
export const Form = component(function Form({
  onSubmit,
  submit = "Save",
  kind = "primary",
  actions,
  children,
}) {
  const action = useAction(onSubmit);
  const send = (event) => {
    event.preventDefault();
    // React passes events up through a dialog to the form that opened it.
    event.stopPropagation();
    if (!action.busy) action.run();
  };
  return form(
    { className: "stack", onSubmit: send },
    children,
    Problem({ error: action.error }),
    div(
      { className: "row end" },
      actions,
      Button({ type: "submit", kind, "aria-disabled": action.busy }, submit),
    ),
  );
});

/** The `onKeyDown` of a search within a form. */
export const notSubmitting = (event) => event.key === "Enter" && event.preventDefault();

// Which version of which published notebook a pipeline runs, and with what parameters.
import { get } from "../kit/api.js";
import { SelectField, TextField } from "../kit/controls.js";
import { moment } from "../kit/format.js";
import { useLoad } from "../kit/hooks.js";
import { Loaded, Notice } from "../kit/layout.js";
import { component, Fragment, tags } from "../kit/react.js";
import { Link } from "../kit/router.js";
import { notebookApi } from "../notebooks/addresses.js";

const { div, fieldset, legend, p } = tags;

/** `value` is the notebook as a pipeline's document has it, with `connections` as typed. */
export const NotebookFields = component(function NotebookFields({ group, value: notebook, onChange }) {
  const all = useLoad((signal) => get("/notebooks", {}, { signal }), []);
  const change = (changes) => onChange({ ...notebook, ...changes });
  return Loaded({ from: all }, (published) => {
    const own = published.filter((each) => each.group === group);
    const isPublished = own.some((each) => each.name === notebook.name);
    if (!own.length) {
      return Notice(
        p(`The group ${group} has no notebook. `, Link({ to: "notebooks" }, "Publish one"), " first."),
      );
    }
    const choose = (name) =>
      change({ name, objectVersion: own.find((each) => each.name === name)?.objectVersion, params: {} });
    const choice = {
      label: "Notebook",
      blank: "Choose one",
      options: own.map((each) => each.name),
      required: true,
    };
    return Fragment(
      div(
        { className: "columns" },
        SelectField({ ...choice, value: isPublished ? notebook.name : "", onChange: choose }),
        isPublished &&
          VersionField({ group, notebook, onChange: (objectVersion) => change({ objectVersion }) }),
      ),
      isPublished && ParameterFields({ group, notebook, onChange: (params) => change({ params }) }),
      TextField({
        label: "Connections",
        hint: "Those whose secrets the notebook may ask for, with commas between them.",
        value: notebook.connections,
        onChange: (connections) => change({ connections }),
      }),
    );
  });
});

const VersionField = component(function VersionField({ group, notebook: { name, objectVersion }, onChange }) {
  const versions = useLoad(
    (signal) => get(`${notebookApi(group, name)}/versions`, {}, { signal }),
    [group, name],
  );
  const options = (versions.data ?? []).map((each, index) => [
    each.objectVersion,
    `${moment(each.uploadedAt)}${index ? "" : " (newest)"}`,
  ]);
  if (!options.some(([each]) => each === objectVersion)) options.push(objectVersion);
  const hint = "The pipeline keeps this version when a newer one is published.";
  return SelectField({
    label: "Version",
    hint,
    error: versions.error?.message,
    options,
    value: objectVersion,
    onChange,
  });
});

const ParameterFields = component(function ParameterFields({ group, notebook, onChange }) {
  const { name, objectVersion: version, params } = notebook;
  const load = (signal) => get(`${notebookApi(group, name)}/parameters`, { version }, { signal });
  const declared = useLoad(load, [group, name, version]);
  const field = ([key, otherwise]) => {
    const { [key]: value, ...others } = params;
    const set = (text) => onChange(text ? { ...params, [key]: text } : others);
    return TextField({ key, label: key, placeholder: otherwise, code: true, value, onChange: set });
  };
  return Loaded({ from: declared }, ({ parameters }) => {
    const defaults = new Map(parameters.map((each) => [each.name, each.default]));
    for (const key of Object.keys(params)) defaults.set(key, defaults.get(key));
    const hint = defaults.size
      ? "Leave one empty to keep the notebook's default. What you type reaches it as text."
      : "It declares none. To add some, give a cell the tag “parameters” in Jupyter.";
    return fieldset(
      { className: "pairs" },
      legend("Notebook parameters"),
      p({ className: "hint" }, hint),
      div({ className: "columns" }, [...defaults].map(field)),
    );
  });
});

// A plain text area, so that undo and screen readers work, laid over a coloured copy of its text.
import { component, tags, useId, useRef, useState } from "../kit/react.js";
import { tokens } from "./tokens.js";

const { div, li, pre, span, textarea, ul } = tags;
const LONGEST_COLOURED = 20_000;
const NO_OFFER = { options: [] };

const coloured = (text) =>
  text.length > LONGEST_COLOURED
    ? text
    : tokens(text).map(({ text, kind }, key) => (kind ? span({ key, className: kind }, text) : text));

/** Types at the caret, in a way that the browser can undo. */
export function type(area, text) {
  area.focus();
  document.execCommand("insertText", false, text);
}

export const Editor = component(function Editor({ area, value, onChange, onRun, complete }) {
  const id = useId();
  const [offer, setOffer] = useState(NO_OFFER);
  const [active, setActive] = useState(0);
  const asked = useRef(0);
  const { start = value.length, options } = offer;

  const dismiss = () => {
    asked.current++;
    setOffer(NO_OFFER);
  };
  const suggest = async (isAsked) => {
    const turn = ++asked.current;
    const found = await complete(area.current.value, area.current.selectionStart, isAsked);
    if (turn !== asked.current) return;
    setOffer(found.options.length ? found : NO_OFFER);
    setActive(0);
  };
  const accept = ({ text }) => {
    area.current.setSelectionRange(start, area.current.selectionStart);
    type(area.current, text);
    dismiss();
  };
  const move = (step) => setActive((active + step + options.length) % options.length);
  const withControl = { Enter: () => (dismiss(), onRun()), " ": () => suggest(true) };
  const withOffer = {
    ArrowDown: () => move(1),
    ArrowUp: () => move(-1),
    Enter: () => accept(options[active]),
    Tab: () => accept(options[active]),
    Escape: dismiss,
  };
  const onKeyDown = (event) => {
    const act =
      event.ctrlKey || event.metaKey ? withControl[event.key] : options.length && withOffer[event.key];
    if (act) {
      event.preventDefault();
      act();
    } else if (/^(Arrow|Home|End|Page)/.test(event.key)) dismiss();
  };
  const changed = ({ target, nativeEvent }) => {
    onChange(target.value);
    if (
      nativeEvent.data?.length === 1 ||
      (options.length && nativeEvent.inputType === "deleteContentBackward")
    )
      suggest(false);
    else dismiss();
  };
  const item = (option, index) =>
    li(
      {
        key: option.text,
        id: `${id}-${index}`,
        role: "option",
        "aria-selected": index === active,
        onMouseDown: (event) => (event.preventDefault(), accept(option)),
      },
      span({ className: "clip" }, option.label),
      span({ className: "muted clip" }, option.kind),
    );
  return div(
    { className: "editor" },
    pre(
      span({ "aria-hidden": true }, coloured(value.slice(0, start))),
      options.length > 0 &&
        span(
          { className: "offer" },
          ul({ id, role: "listbox", "aria-label": "Completions" }, options.map(item)),
        ),
      span({ "aria-hidden": true }, coloured(value.slice(start)), "\n"),
    ),
    textarea({
      ref: area,
      value,
      placeholder: "SELECT * FROM schema.table",
      spellCheck: false,
      autoFocus: true,
      "aria-label": "Statement",
      "aria-autocomplete": "list",
      "aria-controls": options.length ? id : undefined,
      "aria-activedescendant": options.length ? `${id}-${active}` : undefined,
      onChange: changed,
      onKeyDown,
      onBlur: dismiss,
      onClick: dismiss,
    }),
  );
});

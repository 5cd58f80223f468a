// The browser's own modal dialog keeps the focus inside, and closes on Escape.
import { Button, Form } from "./controls.js";
import { Problem } from "./layout.js";
import { classes, component, Fragment, tags, useEffect, useId, useRef, useState } from "./react.js";
import { toast } from "./toasts.js";

const { dialog, div, h2, p } = tags;

/** It is open while it is rendered. */
export const Dialog = component(function Dialog({ title, wide, onClose, children }) {
  const element = useRef();
  const id = useId();
  useEffect(() => {
    const opener = document.activeElement;
    element.current.showModal();
    element.current.querySelector("input, select, textarea")?.focus();
    return () => opener?.focus();
  }, []);
  const closed = (event) => event.target === element.current && onClose();
  return globalThis.ReactDOM.createPortal(
    dialog(
      { ref: element, className: classes("stack", wide && "wide"), "aria-labelledby": id, onClose: closed },
      div(
        { className: "row spread" },
        h2({ id }, title),
        Button({ kind: "quiet small", "aria-label": "Close", onClick: onClose }, "×"),
      ),
      children,
    ),
    // Out of any form or table cell that holds its button.
    document.querySelector(".nova"),
  );
});

/** Closes once `onSubmit` has gone well, and then shows `done`. */
export const FormDialog = component(function FormDialog({
  title,
  wide,
  onClose,
  onSubmit,
  done,
  actions,
  ...form
}) {
  const submit = async () => {
    await onSubmit();
    onClose();
    if (done) toast(done);
  };
  const buttons = Fragment(actions, Button({ onClick: onClose }, "Cancel"));
  return Dialog({ title, wide, onClose }, Form({ ...form, onSubmit: submit, actions: buttons }));
});

/** `dialog(close)` makes the dialog, each time that the button is pressed. */
export const DialogButton = component(function DialogButton({ dialog: make, ...props }) {
  const [open, setOpen] = useState(false);
  return Fragment(Button({ onClick: () => setOpen(true), ...props }), open && make(() => setOpen(false)));
});

/** Asks before `act`. `question` is the dialog's title, and `consequence` says what will follow. */
export const ConfirmButton = component(function ConfirmButton({
  question,
  consequence,
  act,
  done,
  ...props
}) {
  const ask = (onClose) =>
    FormDialog(
      { title: question, submit: props.children, kind: "danger", onSubmit: act, done, onClose },
      p(consequence),
    );
  return DialogButton({ dialog: ask, ...props });
});

/** A dialog that needs what `useLoad` gives. The child makes it of that; a failure shows in its place. */
export const LoadedDialog = component(function LoadedDialog({ from, title, onClose, children: make }) {
  if (from.data) return make(from.data);
  return from.error ? Dialog({ title, onClose }, Problem({ error: from.error, retry: from.reload })) : null;
});

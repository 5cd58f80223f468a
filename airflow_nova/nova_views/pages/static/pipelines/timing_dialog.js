// Changes only the schedule, so it serves a pipeline of any kind.
import { FormDialog } from "../kit/dialogs.js";
import { component, useState } from "../kit/react.js";
import { scheduleOf, TimingFields, timingOf } from "./timing_fields.js";

/** `save` is given `{cron, timezone}`, or nothing for runs by hand only. */
export const TimingDialog = component(function TimingDialog({ title = "Schedule", schedule, save, onClose }) {
  const [timing, setTiming] = useState(() => timingOf(schedule, "daily"));
  const onSubmit = () => save(scheduleOf(timing));
  return FormDialog(
    { title, onSubmit, onClose, done: "The schedule is saved." },
    TimingFields({ value: timing, onChange: setTiming }),
  );
});

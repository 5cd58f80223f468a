// Changes only the schedule, so it serves a pipeline of any kind.
import { put } from "../kit/api.js";
import { FormDialog } from "../kit/dialogs.js";
import { component, useState } from "../kit/react.js";
import { pipelineApi } from "./addresses.js";
import { scheduleOf, TimingFields, timingOf } from "./timing_fields.js";

export const TimingDialog = component(function TimingDialog({ name, schedule, onClose, onSaved }) {
  const [timing, setTiming] = useState(() => timingOf(schedule, "daily"));
  const onSubmit = async () => {
    const wanted = scheduleOf(timing) ?? (schedule && { ...schedule, enabled: false });
    if (wanted) await put(`${pipelineApi(name)}/schedule`, wanted);
    onSaved?.();
  };
  return FormDialog(
    { title: "Schedule", onSubmit, onClose, done: "The schedule is saved." },
    TimingFields({ value: timing, onChange: setTiming }),
  );
});

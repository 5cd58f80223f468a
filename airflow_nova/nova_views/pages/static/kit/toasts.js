// Short news of what an action did, read out by screen readers too.
import { component, tags, useEffect, useState } from "./react.js";

const { button, div, span } = tags;
const news = new EventTarget();
const SECONDS_SHOWN = 5;

/** A failure stays until it is dismissed. */
export const toast = (text, tone = "good") =>
  news.dispatchEvent(new CustomEvent("toast", { detail: { text, tone } }));

export const Toasts = component(function Toasts() {
  const [shown, setShown] = useState();
  useEffect(() => {
    const show = (event) => setShown(event.detail);
    news.addEventListener("toast", show);
    return () => news.removeEventListener("toast", show);
  }, []);
  useEffect(() => {
    const timer = shown?.tone === "good" && setTimeout(setShown, SECONDS_SHOWN * 1000);
    return () => clearTimeout(timer);
  }, [shown]);
  return div(
    { className: "toasts", role: "status" },
    shown &&
      div(
        { className: `notice ${shown.tone}` },
        span(shown.text),
        button({ type: "button", "aria-label": "Dismiss", onClick: () => setShown() }, "×"),
      ),
  );
});

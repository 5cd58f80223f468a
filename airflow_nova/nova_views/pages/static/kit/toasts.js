// Short news of what an action did, read out by screen readers too.
import { lasting } from "./lasting.js";
import { component, tags } from "./react.js";

const { button, div, span } = tags;
const SECONDS_SHOWN = 5;
const news = lasting();
let timer;

/** A failure stays until it is dismissed. */
export function toast(text, tone = "good") {
  news.set({ text, tone });
  clearTimeout(timer);
  if (tone === "good") timer = setTimeout(news.set, SECONDS_SHOWN * 1000);
}

export const Toasts = component(function Toasts() {
  const shown = news.useValue();
  return div(
    { className: "toasts", role: "status" },
    shown &&
      div(
        { className: `notice ${shown.tone}` },
        span(shown.text),
        button({ type: "button", "aria-label": "Dismiss", onClick: () => news.set() }, "×"),
      ),
  );
});

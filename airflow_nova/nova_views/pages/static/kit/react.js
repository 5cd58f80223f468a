// Airflow's UI lends its React to plugins. With no build step, elements are made by plain calls.
export const { React } = globalThis;
export const { useCallback, useContext, useEffect, useId, useMemo, useRef, useState } = React;
export const h = React.createElement;

const isProps = (value) => value?.constructor === Object && !React.isValidElement(value);

/** Lets `Thing(props?, ...children)` make an element of `type`. Strings always become text, never markup. */
export const component =
  (type) =>
  (...parts) =>
    isProps(parts[0]) ? h(type, ...parts) : h(type, null, ...parts);

export const tags = new Proxy({}, { get: (_, name) => component(name) });
export const Fragment = component(React.Fragment);

export const classes = (...names) => names.filter(Boolean).join(" ");

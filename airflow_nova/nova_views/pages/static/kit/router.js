// Addresses are given from Nova's root, such as "pipelines/daily", and live in Airflow's own router.
import { component, h, useCallback, useEffect, useState } from "./react.js";

const router = globalThis.ReactRouterDOM;
const absolute = (to) => `/plugin/nova/${to}`;
const addressed = (Type) => component(({ to, ...props }) => h(Type, { to: absolute(to), ...props }));

export const { useBlocker, useLocation, useParams } = router;
export const Link = addressed(router.Link);
export const NavLink = addressed(router.NavLink);
export const AirflowLink = component(router.Link);
export const Redirect = component(({ to }) => h(router.Navigate, { to: absolute(to), replace: true }));

/** `routes` maps patterns under the current one, such as ":name/*", to elements. */
export const Routes = component(({ routes }) =>
  router.useRoutes(Object.entries(routes).map(([path, element]) => ({ path, element }))),
);

export function useGo() {
  const navigate = router.useNavigate();
  return useCallback((to, options) => navigate(absolute(to), options), [navigate]);
}

/** State that lives in the address, so that it can be linked to and survives a reload. */
export function useParameter(name, otherwise = "") {
  const [parameters, setParameters] = router.useSearchParams();
  const set = (value) => {
    const next = new URLSearchParams(location.search);
    if (value && value !== otherwise) next.set(name, value);
    else next.delete(name);
    setParameters(next, { replace: true });
  };
  return [parameters.get(name) ?? otherwise, set];
}

/** As `useParameter`, for what is typed or ticked. The router answers late, and a field would lose keys. */
export function useTypedParameter(name) {
  const [stored, store] = useParameter(name);
  const [value, setValue] = useState(stored);
  const isOwnChange = router.useNavigationType() === "REPLACE";
  useEffect(() => void (isOwnChange || setValue(stored)), [stored]);
  const set = (next) => {
    setValue(next);
    store(next);
  };
  return [value, set];
}

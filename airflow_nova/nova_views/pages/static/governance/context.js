// The project and branch that a page shows, with its recipe and the way to change it.
import { get, patch, path } from "../kit/api.js";
import { useLoad } from "../kit/hooks.js";
import { lasting } from "../kit/lasting.js";
import { React, useContext, useMemo, useRef, useState } from "../kit/react.js";

export const MAIN = "main";
export const Project = React.createContext();
export const useProject = () => useContext(Project);
export const projectPage = (name, branch = MAIN) => path`governance/${name}/${branch}`;

/** A map in which a name such as `constructor` finds only what was put there. */
export const byName = (entries) => Object.assign(Object.create(null), entries);
export const sizeOf = (entries) => Object.keys(entries ?? {}).length;
export const rowsOf = (entries) => Object.entries(entries).map(([name, entry]) => ({ ...entry, name }));

const SECTIONS = [
  "sources",
  "elements",
  "mappings",
  "rules",
  "lists",
  "targets",
  "nodes",
  "policies",
  "reports",
];

// The next page of a project draws its frame from this, while it reads the recipe again.
const lastRead = lasting();

/** As `useLoad`. The data's `turn` counts this page's readings, and is 0 until the first is there. */
export function useOpenedProject(name, branch) {
  const root = path`/governance/projects/${name}`;
  const api = root + path`/branches/${branch}`;
  const [outline, setOutline] = useState(lastRead.get()?.[api]);
  const asked = useRef(0);
  const refresh = async (signal) => {
    const turn = ++asked.current;
    const answer = await get(`${api}/recipe`, {}, { signal });
    lastRead.set({ [api]: { ...answer, turn: 0 } });
    if (turn === asked.current) setOutline({ ...answer, turn });
    return answer.recipe;
  };
  const load = useLoad(refresh, []);
  const data = useMemo(() => {
    if (!outline) return undefined;
    const sections = Object.fromEntries(
      SECTIONS.map((section) => [section, byName(outline.recipe[section])]),
    );
    return {
      ...outline,
      ...outline.project,
      ...sections,
      description: outline.recipe.description,
      analyses: byName(outline.analyses),
      listSizes: outline.lists,
      canEdit: !outline.isBound,
      branch,
      root,
      api,
      refresh,
      page: (below) => `${projectPage(name, branch)}/${below}`,
      mappingsOf: (source) => byName(sections.mappings[source]),
      /** One commit. `changes` has merge patches by section and name, and `create` the names that are new. */
      save: async (changes, create) => {
        await patch(`${api}/recipe`, { changes, create });
        await refresh();
      },
    };
  }, [outline]);
  return { ...load, data };
}

export function useStandardRules() {
  return useLoad(async () => byName((await get("/governance/standard-rules")).rules), []);
}

// What may follow the text before the caret: names from the catalogs, functions and keywords.
import { catalogNames, documentationOf, identifier, schemaNames, tableNames } from "../catalog/names.js";
import { get } from "../kit/api.js";
import { KEYWORDS, tokens } from "./tokens.js";

const MOST_SHOWN = 12;
const NAME = String.raw`(?:\w+|"[^"]+")`;
const TABLE = new RegExp(
  String.raw`\b(?:from|join|into|update)\s+(${NAME}(?:\.${NAME}){1,2})(?=(?:\s+(?:as\s+)?(\w+))?)`,
  "gi",
);
const TYPED = new RegExp(
  String.raw`(\b(?:from|join|into|update|table|describe)\s+)?((?:${NAME}\.)*)(\w*)$`,
  "i",
);

const partsOf = (dotted) =>
  dotted.match(new RegExp(NAME, "g"))?.map((part) => part.replaceAll('"', "").toLowerCase()) ?? [];
const named = (kind) => (names) => names.map((name) => ({ label: name, text: identifier(name), kind }));

/** Remembers what it reads, so make a new one when the catalogs may have changed. */
export function completer(defaultCatalog) {
  const known = new Map();
  // A list that cannot be read offers nothing; running the statement will say why.
  const once = (load, ...inputs) => {
    const key = JSON.stringify([load.name, inputs]);
    if (!known.has(key))
      known.set(
        key,
        load(...inputs).catch(() => []),
      );
    return known.get(key);
  };
  const functionNames = async () => (await get("/sql-functions")).names;
  const columnsOf = async (name) =>
    (await documentationOf(name)).columns.map(({ name, type }) => ({
      label: name,
      text: identifier(name),
      kind: type,
    }));

  // Each level is checked against the one above it, so that a half-typed name asks the server nothing.
  async function inside([catalog, schema, table]) {
    if (!(await once(catalogNames)).includes(catalog)) return [];
    const schemas = await once(schemaNames, catalog);
    if (schema === undefined) return named("schema")(schemas);
    if (!schemas.includes(schema)) return [];
    const tables = await once(tableNames, catalog, schema);
    if (table === undefined) return named("table")(tables);
    return tables.includes(table) ? once(columnsOf, { catalog, schema, table }) : [];
  }

  function candidates(sql, owners, wantsTable) {
    const tables = [...sql.matchAll(TABLE)].map(([, dotted, alias]) => ({
      parts: [defaultCatalog, ...partsOf(dotted)].slice(-3),
      alias: alias?.toLowerCase(),
    }));
    if (owners.length) {
      const meant = tables.find(
        ({ parts, alias }) => !wantsTable && [alias, parts[2]].includes(owners.at(-1)),
      );
      return meant ? [inside(meant.parts)] : [inside(owners), inside([defaultCatalog, ...owners])];
    }
    if (wantsTable) return [inside([defaultCatalog]), once(catalogNames).then(named("catalog"))];
    return [
      ...tables.map(({ parts }) => inside(parts)),
      KEYWORDS.map((word) => ({ label: word, text: word, kind: "keyword" })),
      once(functionNames).then((names) =>
        names.map((name) => ({ label: name, text: `${name}(`, kind: "function" })),
      ),
    ];
  }

  /** Returns `{start, options}`: an option's `text` replaces what lies between `start` and the caret. */
  return async function complete(sql, caret, isAsked) {
    const before = sql.slice(0, caret);
    const [, tableKeyword, dotted, typed] = before.slice(-400).match(TYPED);
    const isInText = ["comment", "string", "numeral"].includes(tokens(before).at(-1)?.kind);
    if (isInText || !(typed || dotted || tableKeyword || isAsked)) return { options: [] };
    const all = (await Promise.all(candidates(sql, partsOf(dotted), !!tableKeyword))).flat();
    const fitting = all.filter(({ label }) => label.toLowerCase().startsWith(typed.toLowerCase()));
    // A word that is whole needs no offer, and Enter must then start a new line.
    const isWhole = fitting.some(({ label }) => label.toLowerCase() === typed.toLowerCase());
    const options = [...new Map(fitting.map((option) => [option.text, option])).values()];
    return { start: caret - typed.length, options: isWhole && !isAsked ? [] : options.slice(0, MOST_SHOWN) };
  };
}

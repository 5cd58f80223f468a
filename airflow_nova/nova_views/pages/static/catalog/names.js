// A table is `{catalog, schema, table}`. These are its addresses, and the lists of names around it.
import { get, path } from "../kit/api.js";

export const pageOf = (...names) => ["catalog", ...names.map(encodeURIComponent)].join("/");
export const tablePage = ({ catalog, schema, table }) => pageOf(catalog, schema, table);
export const tableApi = ({ schema, table }, rest = "") => path`/catalog/tables/${schema}/${table}` + rest;

const RESERVED = new Set(
  `alter and as between by case cast constraint create cross cube current_catalog current_date current_path
  current_role current_schema current_time current_timestamp current_user deallocate delete describe distinct drop
  else end escape except execute exists extract false for from full group grouping having in inner insert intersect
  into is join json_array json_exists json_object json_query json_table json_value left like listagg localtime
  localtimestamp natural normalize not null on or order outer prepare recursive right rollup select skip table then
  trim true uescape union unnest using values when where with`.split(/\s+/),
);
export const identifier = (name) =>
  /^[a-z_][a-z0-9_]*$/.test(name) && !RESERVED.has(name) ? name : `"${name.replaceAll('"', '""')}"`;
export const inSql = ({ catalog, schema, table }) => [catalog, schema, table].map(identifier).join(".");
export const sampleOf = (name) => `SELECT * FROM ${inSql(name)} LIMIT 100`;

export const catalogNames = async () => (await get("/catalog/catalogs")).catalogs.map(({ name }) => name);
export const schemaNames = async (catalog) =>
  (await get("/catalog/namespaces", { catalog })).namespaces.flat();
export const tableNames = async (catalog, schema) =>
  (await get(path`/catalog/namespaces/${schema}/tables`, { catalog })).identifiers.map(({ name }) => name);
export const documentationOf = (name) => get(tableApi(name, "/documentation"), { catalog: name.catalog });

/** The first tables, in any open catalog, whose names have every word of `text`. */
export async function searchTables(text, signal) {
  const search = (catalog) =>
    get("/catalog/search", { catalog, q: text.slice(0, 100), limit: 100 }, { signal });
  const answers = await Promise.all((await catalogNames()).map(search));
  return {
    tables: answers.flatMap(({ matches }) =>
      matches.map(({ namespace, ...rest }) => ({ schema: namespace, ...rest })),
    ),
    truncated: answers.some((answer) => answer.truncated),
  };
}

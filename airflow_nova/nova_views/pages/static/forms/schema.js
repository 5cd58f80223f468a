// Reads the JSON Schema that pydantic writes.

const SHORT_FORMS = new Set(["api", "ca", "dsn", "id", "mib", "sql", "srv", "ssl", "tls", "uri", "url"]);

/** Follows `$ref`, and takes the null out of an optional type. */
export function resolved(schema, root) {
  if (typeof schema !== "object") return {};
  const { $ref, anyOf, oneOf, ...own } = schema;
  if ($ref) return { ...resolved(root.$defs[$ref.split("/").pop()], root), ...own };
  if (Array.isArray(own.type))
    return resolved({ ...own, type: undefined, anyOf: own.type.map((type) => ({ type })) }, root);
  const options = (anyOf ?? oneOf)?.filter((option) => option.type !== "null");
  if (!options) return own;
  const inner = options.map((option) => resolved(option, root));
  return inner.length === 1 ? { ...own, ...inner[0], ...described(own) } : { ...own, options: inner };
}

function described({ description, default: fallback }) {
  return { ...(description && { description }), ...(fallback !== undefined && { default: fallback }) };
}

export function kindOf(schema) {
  if (schema.options) return schema.options.every(isScalar) ? "scalar" : "union";
  if (schema.enum || "const" in schema) return "choice";
  if (schema.type === "object") return schema.properties ? "object" : "map";
  return (
    { array: "list", boolean: "flag", integer: "number", number: "number", string: "text" }[schema.type] ??
    "any"
  );
}

export function isScalar(schema) {
  return !["object", "map", "list", "union"].includes(kindOf(schema));
}

/** `database_name` and `databaseName` are both "Database name". */
export function labelOf(key) {
  const words = key
    .replace(/([a-z0-9])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[_ ]+/);
  const text = words.map((word) => (SHORT_FORMS.has(word) ? word.toUpperCase() : word)).join(" ");
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Whether a property applies, given the values of its siblings. */
export function applies(property, siblings, properties) {
  const when = property["x-when"];
  if (!when) return true;
  const value = siblings[when.field] ?? properties[when.field]?.default;
  return value === undefined || value === null || String(value) === when.value;
}

/** The object with one key set. An object with nothing left in it is no value at all. */
export function withKey(object, key, value) {
  const entries = Object.entries({ ...object, [key]: value }).filter(([, each]) => each !== undefined);
  return entries.length ? Object.fromEntries(entries) : undefined;
}

/** Which option of a union a value is of. */
export function optionOf(options, value) {
  const type = Array.isArray(value) ? "array" : typeof value;
  const fits = (option) =>
    (option.type === "integer" ? "number" : option.type) === type &&
    Object.entries(option.properties ?? {}).every(
      ([key, each]) => !("const" in each) || value[key] === each.const,
    ) &&
    (!option.properties || Object.keys(value).every((key) => key in option.properties));
  return Math.max(options.findIndex(fits), 0);
}

/** The value that picking this option of a union starts from: its constants. */
export function startOf(option) {
  const constants = Object.entries(option.properties ?? {}).filter(([, each]) => "const" in each);
  return constants.length ? Object.fromEntries(constants.map(([key, each]) => [key, each.const])) : undefined;
}

/** Typed text as JSON, if it is that, and otherwise as it stands. */
export function parsedLoosely(text) {
  try {
    const value = JSON.parse(text);
    // A number that would not be written back as typed, such as 1.10 or a long id, stays text.
    return typeof value === "number" && String(value) !== text.trim() ? text : value;
  } catch {
    return text;
  }
}

export function shownLoosely(value) {
  if (value === undefined) return "";
  return typeof value === "string" && parsedLoosely(value) === value ? value : JSON.stringify(value);
}

/** The schema with only these properties, in this order. */
export function only(schema, keys) {
  return { ...schema, properties: Object.fromEntries(keys.map((key) => [key, schema.properties[key]])) };
}

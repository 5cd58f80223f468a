// Just enough reading of SQL to colour it and to know where the caret is. The server does the parsing.
export const KEYWORDS =
  `ALL ALTER AND AS ASC BETWEEN BY CASE CAST COLUMN COLUMNS COMMENT CREATE CROSS DATE DELETE DESC
  DESCRIBE DISTINCT DROP ELSE END EXCEPT EXISTS EXPLAIN FALSE FILTER FOR FROM FULL GROUP HAVING IF IN INNER INSERT
  INTERSECT INTERVAL INTO IS JOIN LEFT LIKE LIMIT MATCHED MERGE NOT NULL OF OFFSET ON OR ORDER OVER PARTITION REPLACE
  RIGHT SCHEMA SCHEMAS SELECT SET SHOW TABLE TABLES THEN TIMESTAMP TRUE UNION UNNEST UPDATE USING VALUES VERSION VIEW
  WHEN WHERE WITH`.split(/\s+/);

const IS_KEYWORD = new Set(KEYWORDS);
const TOKEN =
  /(?<comment>--.*|\/\*[^]*?(?:\*\/|$))|(?<string>'[^']*'?)|(?<name>"[^"]*"?)|(?<numeral>\d[\d.]*)|(?<word>\w+)|[^-/'"\w]+|[^]/g;

/** Each is `{text, kind}`; together they are the whole text. */
export const tokens = (sql) =>
  [...sql.matchAll(TOKEN)].map(({ 0: text, groups }) => ({
    text,
    kind: IS_KEYWORD.has(text.toUpperCase()) ? "keyword" : Object.keys(groups).find((kind) => groups[kind]),
  }));

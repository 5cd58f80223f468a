// Several values that are typed into one field.
const splitter =
  (separator) =>
  (text = "") =>
    text
      .split(separator)
      .map((part) => part.trim())
      .filter(Boolean);

export const commaList = splitter(",");
export const linesOf = splitter("\n");
/** For names that hold no space. */
export const wordsOf = splitter(/[\s,]/);

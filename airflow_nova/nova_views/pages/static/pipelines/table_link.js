import { pageOf } from "../catalog/names.js";
import { component } from "../kit/react.js";
import { Link } from "../kit/router.js";

/** A table of the lake, or `catalog.schema.*`, leads to the catalog. One elsewhere is only named. */
export const TableLink = component(function TableLink({ name }) {
  const isInLake = /^\w+\.\w+\.(\w+|\*)$/.test(name);
  return isInLake ? Link({ to: pageOf(...name.split(".").filter((part) => part !== "*")) }, name) : name;
});

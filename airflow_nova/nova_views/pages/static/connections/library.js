import { get } from "../kit/api.js";
import { useLoad } from "../kit/hooks.js";

let library;

/** The connectors and their schemas, which change only with the server. */
export const useLibrary = () => useLoad(async () => (library ??= await get("/canvas/library")), []);

import { React, useContext } from "./react.js";

export const Me = React.createContext();

/** The answer of `/api/me`: `user`, `groups`, `is_admin` and more. */
export const useMe = () => useContext(Me);

// The connector library, and then the form of the one that is chosen.
import { SearchField } from "../kit/controls.js";
import { Dialog } from "../kit/dialogs.js";
import { Loaded } from "../kit/layout.js";
import { useMe } from "../kit/me.js";
import { component, Fragment, useState } from "../kit/react.js";
import { ConnectorForm } from "./connector_form.js";
import { useLibrary } from "./library.js";
import { PlainForm } from "./plain_form.js";
import { Tiles } from "./tiles.js";

const KINDS = { source: "Sources", sink: "Destinations" };
const MATURITIES = ["stable", "beta", "alpha"];
const OTHERS = [
  { key: "kafka", title: "Kafka", text: "Brokers whose topics a bundle's loads and streams read." },
  {
    key: "generic",
    title: "Keys and values",
    text: "Any type, for notebooks too. It may be personal or managed.",
  },
];

/** With `kind` it offers only sources or only sinks. `ready(search)` may show what needs no new connection. */
export const NewConnection = component(function NewConnection({
  title = "New connection",
  group,
  kind,
  ready,
  onCreated,
  onClose,
}) {
  const library = useLibrary();
  const { groups } = useMe();
  const [search, setSearch] = useState("");
  const [{ connector, type }, choose] = useState({});
  const form = { onSaved: onCreated, onBack: () => choose({}), onClose };
  if (connector) return ConnectorForm({ ...form, connector, group });
  if (type) return PlainForm({ ...form, type, types: library.data.types });

  const shelf = (connectors, shown) => {
    const own = connectors
      .filter((each) => each.kind === shown)
      .toSorted((one, other) => MATURITIES.indexOf(one.maturity) - MATURITIES.indexOf(other.maturity));
    return Tiles({
      key: shown,
      title: ready ? "Or connect to" : KINDS[shown],
      tiles: own.map(({ name, title: text, description, maturity }) => ({
        key: name,
        title: text || name,
        text: description,
        badge: maturity === "alpha" && maturity,
      })),
      search,
      onChoose: (name) => choose({ connector: own.find((each) => each.name === name) }),
    });
  };
  return Dialog(
    { title, wide: true, onClose },
    SearchField({ label: "Search the library", value: search, onChange: setSearch }),
    ready?.(search),
    Loaded({ from: library }, ({ connectors }) =>
      Fragment(
        groups.length > 0 && (kind ? [kind] : Object.keys(KINDS)).map((each) => shelf(connectors, each)),
        !kind && Tiles({ title: "Others", tiles: OTHERS, search, onChoose: (key) => choose({ type: key }) }),
      ),
    ),
  );
});

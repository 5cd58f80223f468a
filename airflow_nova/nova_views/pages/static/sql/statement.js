// The editor's statement on the server. It is kept outside React, so it runs on while another page shows.
import { get, path, post, remove } from "../kit/api.js";
import { lasting } from "../kit/lasting.js";

const LONGEST_WAIT_SECONDS = 25;
const { get: current, set: show, useValue } = lasting(null);
let polling;

/** The API's statement with its `startedAt` and, once it has ended, `wallMs`; or null. */
export const useStatement = useValue;
export const isRunning = (statement) => ["PENDING", "RUNNING"].includes(statement?.state);

// A person may hold only ten.
const release = (statement) =>
  statement?.statementId && remove(path`/statements/${statement.statementId}`, {}, { keepalive: true });
addEventListener("pagehide", () => release(current()));

export async function run(sql) {
  const [last, startedAt] = [current(), Date.now()];
  const isWanted = () => current().startedAt === startedAt && isRunning(current());
  const { signal } = (polling = new AbortController());
  show({ state: "PENDING", startedAt });
  try {
    await release(last);
    let answer = await post("/statements", { sql, waitSeconds: 0 });
    if (!isWanted()) await release(answer);
    while (isWanted()) {
      show({ ...answer, startedAt, wallMs: Date.now() - startedAt });
      if (isRunning(answer))
        answer = await get(
          path`/statements/${answer.statementId}`,
          { waitSeconds: LONGEST_WAIT_SECONDS },
          { signal },
        );
    }
  } catch (error) {
    if (isWanted()) show({ ...current(), state: "FAILED", error: error.message });
  }
}

export async function cancel() {
  const statement = current();
  polling.abort();
  show({ state: "CANCELED", startedAt: statement.startedAt });
  await release(statement);
}

export async function allRows({ statementId, chunks, rows }) {
  const parts = [rows];
  for (let chunk = 1; chunk < chunks; chunk++)
    parts.push((await get(path`/statements/${statementId}/chunks/${chunk}`)).rows);
  return parts.flat();
}

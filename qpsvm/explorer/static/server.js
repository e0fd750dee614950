// Talking to Python.

export async function ask(path, body) {
  const reply = await fetch(path, body && { method: "POST", body }).catch(() => {
    throw new Error(`The server does not answer. To go on here, run qpsvm explore --port ${location.port}.`);
  });
  if (reply.ok) return reply;
  const { error } = await reply.json().catch(() => ({}));
  throw new Error(error ?? "The server failed on this problem. Its terminal has the details.");
}

export const askJSON = async (path, body) => (await ask(path, body)).json();

// Runs `job` one call at a time. Calls that come meanwhile merge into one, so that a fast
// pointer never builds up a queue of scenes that are already gone.
export function coalesced(job) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await job();
      }
    } finally {
      running = false;
    }
  };
}

// Talking to Python.

const RETRY_MS = 1000;

class Offline extends Error {}

export async function ask(path, body) {
  const reply = await fetch(path, body && { method: "POST", body }).catch(() => {
    throw new Offline(`The server does not answer. To go on here, run qpsvm explore --port ${location.port}.`);
  });
  if (reply.ok) return reply;
  const { error } = await reply.json().catch(() => ({}));
  const Kind = reply.status === 503 ? Offline : Error;
  throw new Kind(error ?? "The server failed on this problem. Its terminal has the details.");
}

export const askJSON = async (path, body) => (await ask(path, body)).json();

// Keeps one part of the page in step with the state. Call the result after every change.
//
// `question()` is all that the reply depends on, or null if none is wanted, and `show(reply, asked)`
// gets the reply. One request runs at a time, so a fast pointer builds up no queue. With `rest`,
// the request waits that long for the changes to end, and meanwhile an empty reply is on show.
// Without, each reply is shown as it comes, so that a drag stays alive.
export function follow(path, question, show, { rest, pending = () => {} } = {}) {
  let wanted, answered, timer;
  let running = false;

  async function run() {
    if (running || wanted === answered || wanted === "null") return;
    running = true;
    const asked = wanted;
    let offline = false;
    pending();
    // An error takes the place of the reply's sentence, so that it shows where the result would.
    const reply = await askJSON(path, asked).catch((error) => {
      offline = error instanceof Offline;
      return { sentence: error.message };
    });
    running = false;
    const current = asked === wanted;
    answered = offline || (rest && !current) ? undefined : asked;
    if (current || !rest) show(reply, JSON.parse(asked));
    if (offline) timer = setTimeout(run, RETRY_MS);
    else if (!timer) run();
  }

  return () => {
    const asked = JSON.stringify(question());
    if (asked === wanted) return;
    wanted = asked;
    clearTimeout(timer);
    timer = null;
    if (!rest) return run();
    answered = undefined;
    show({});
    timer = setTimeout(() => {
      timer = null;
      run();
    }, rest);
  };
}

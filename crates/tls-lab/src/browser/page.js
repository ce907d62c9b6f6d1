// Opens a fresh connection to each port in turn, and posts the set-up times after every round.

const TIMEOUT_MS = 10_000;
const ATTEMPTS = 3;
// A browser that has just started is busy with other work, which would count as cold time.
const SETTLING_MS = 1500;

const element = (id) => document.getElementById(id);
const say = (text) => (element("status").textContent = text);

// The browser files an entry a little after the fetch has ended.
function timingOf(url, signal) {
  return new Promise((resolve, reject) => {
    const observer = new PerformanceObserver((list) => {
      const [entry] = list.getEntriesByName(url);
      if (!entry) return;
      observer.disconnect();
      resolve(entry);
    });
    observer.observe({ type: "resource" });
    signal.addEventListener("abort", () => {
      observer.disconnect();
      reject(signal.reason);
    });
  });
}

// Null if the fetch did not wait for a full handshake, as when a spare connection was open.
async function connect(port) {
  const url = `https://${location.hostname}:${port}/${Math.random()}`;
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const [entry, handshake] = await Promise.all([
    timingOf(url, signal),
    fetch(url, { cache: "no-store", signal }).then((response) => response.json()),
  ]);
  const { connectStart, secureConnectionStart, connectEnd } = entry;
  if (handshake.resumed || !(connectEnd > connectStart)) return null;
  return {
    tls_ms: secureConnectionStart >= connectStart ? connectEnd - secureConnectionStart : null,
    tcp_tls_ms: connectEnd - connectStart,
    hello_retry: handshake.hello_retry,
  };
}

// A second try is no longer cold, so a cold round makes none.
async function measure(port, cold) {
  for (let attempt = 0; attempt < (cold ? 1 : ATTEMPTS); attempt++) {
    const sample = await connect(port);
    if (sample) return sample;
  }
  return null;
}

// A new order for each round spreads drift, and the cost of being first, over all the ports.
function shuffled(items) {
  const keyed = items.map((item) => [Math.random(), item]);
  return keyed.sort(([a], [b]) => a - b).map(([, item]) => item);
}

async function round(ports, configurations, cold) {
  const batch = { cold, samples: [], failed: [] };
  for (const configuration of shuffled(configurations)) {
    try {
      const sample = await measure(ports[configuration], cold);
      if (sample) batch.samples.push({ configuration, ...sample });
    } catch {
      batch.failed.push(configuration);
    }
  }
  return batch;
}

async function post(batch) {
  const sent = fetch("/round", { headers: { "X-Round": JSON.stringify(batch) } });
  // The server may stop as soon as it has the last round.
  const response = await (batch.last ? sent.catch(() => ({ ok: true })) : sent);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
}

// Storage may be forbidden, and then every visit counts as a first one.
function storage() {
  try {
    return window.localStorage ?? {};
  } catch {
    return {};
  }
}

function offerRoots(count) {
  for (let number = 1; number <= count; number++) {
    const link = document.createElement("a");
    link.href = link.download = link.textContent = `ca-${number}.crt`;
    element("roots").appendChild(document.createElement("li")).append(link);
  }
  element("trust").hidden = count === 0;
}

async function visit() {
  const { ports, rounds, roots } = await (await fetch("/plan")).json();
  const run = ports.join();
  const first = storage().run === run ? 1 : 0;
  let working = [...ports.keys()];
  element("progress").max = rounds;
  await new Promise((resolve) => setTimeout(resolve, SETTLING_MS));
  for (let number = first; number <= rounds && working.length > 0; number++) {
    say(number === 0 ? "First connections" : `Round ${number} of ${rounds}`);
    const batch = await round(ports, working, number === 0);
    working = working.filter((configuration) => !batch.failed.includes(configuration));
    if (working.length > 0) storage().run = run;
    await post({ ...batch, last: number === rounds || working.length === 0 });
    element("progress").value = number;
  }
  const failed = ports.length - working.length;
  if (failed === 0) return say("Done. You can close this page.");
  say(`Done, but this browser could not connect to ${failed} of ${ports.length} configurations.`);
  offerRoots(roots);
}

visit().catch((error) => say(`Stopped: ${error.message}`));

/** A browser and an API client for the server that `run` has started. */

import assert from "node:assert/strict";
import { createRequire } from "node:module";

const { chromium } = createRequire(new URL("../../hermes/dashboard/", import.meta.url))("playwright-core");

export const { HERMES_URL: BASE, HERMES_TOKEN: TOKEN, CHROMIUM } = process.env;

export function launch() {
  const quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
  return chromium.launch({ executablePath: CHROMIUM, args: [...quiet, "--no-first-run", "--disable-gpu"] });
}

export async function api(path, body, headers) {
  const init = body && { method: "POST", body: typeof body === "string" ? body : JSON.stringify(body) };
  const response = await fetch(BASE + path, { ...init, headers: { Authorization: `Bearer ${TOKEN}`, ...headers } });
  const text = await response.text();
  assert.ok(response.ok, text);
  return text && JSON.parse(text);
}

export const task = (id) => api(`/tasks/${encodeURIComponent(id)}`);

/** Gives the task once it is in that state. */
export async function reached(id, status) {
  for (let tries = 0; (await task(id)).status !== status; tries++) {
    assert.ok(tries < 1000, `${id} did not become ${status}`);
    await new Promise((resolve) => setTimeout(resolve, 300));
  }
  return task(id);
}

export async function start(flow, input, id) {
  return (await api("/tasks", { flow, input }, id && { "Idempotency-Key": id })).request_id;
}

/** Gives `drive` a new page. It fails on a script error, a breach of the policy, or a request that leaks. */
export async function visit(browser, fragment, drive, { signedIn = true, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
  const page = await context.newPage();
  // The server is a debug build, and the machine may be busy.
  page.setDefaultTimeout(90_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => {
    const isRefusal = message.text().startsWith("Failed to load resource");
    if (message.text().includes(TOKEN) || (message.type() === "error" && !isRefusal)) faults.push(message.text());
  });
  page.on("request", (request) => {
    const [url] = request.url().split("#");
    if (!url.startsWith(BASE) || url.includes(TOKEN)) faults.push(`asked for ${url}`);
  });
  try {
    if (signedIn) await page.goto(`${BASE}/#token=${TOKEN}`);
    await page.goto(`${BASE}/#${fragment}`);
    await drive(page);
  } finally {
    await context.close();
    assert.deepEqual(faults, []);
  }
}

/** Reads how many milliseconds of processor time the page's main thread has had. Other load barely changes that. */
export async function processorClock(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const metrics = async () => (await session.send("Performance.getMetrics")).metrics;
  return async () => 1e3 * (await metrics()).find(({ name }) => name === "TaskDuration").value;
}

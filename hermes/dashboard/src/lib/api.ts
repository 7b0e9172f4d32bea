/** Calls the API. */

import { parse } from "./json";
import { BASE, signOut, token } from "./session";
import type { Failure } from "./types";

/** A path whose interpolated parts are percent-encoded, since an id may hold any text. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export async function request(path: string, init: RequestInit = {}, secret = token()): Promise<Response> {
  const headers = { "Content-Type": "application/json", ...(secret && { Authorization: `Bearer ${secret}` }) };
  const response = await fetch(BASE + path, { ...init, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401 && secret === token()) signOut();
  const body = (await response.json().catch(() => null)) as { error?: Failure } | null;
  throw new Error(body?.error?.message ?? `The server answered ${response.status}.`);
}

async function read<T>(response: Response): Promise<T> {
  return parse((await response.text()) || "null") as T;
}

export async function get<T>(path: string, signal?: AbortSignal): Promise<T> {
  return read(await request(path, { signal }));
}

export async function post<T = null>(path: string, body: unknown = {}, signal?: AbortSignal): Promise<T> {
  return read(await request(path, { method: "POST", body: JSON.stringify(body), signal }));
}

/** The messages of an event stream. `EventSource` cannot send the token. */
export async function* stream<T>(path: string, signal: AbortSignal): AsyncGenerator<T> {
  const reader = (await request(path, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    pending += chunk.value;
    if (!chunk.value.includes("\n")) continue;
    const messages = pending.split("\n\n");
    pending = messages.pop() ?? "";
    for (const lines of messages.map((message) => message.split("\n"))) {
      const data = lines.find((line) => line.startsWith("data: "))?.slice("data: ".length);
      if (data && lines.includes("event: error")) throw new Error((parse(data) as { error: Failure }).error.message);
      if (data) yield parse(data) as T;
    }
  }
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

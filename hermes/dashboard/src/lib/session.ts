/** The token. It is kept in this browser, and leaves it only in an `Authorization` header. */

import { useSyncExternalStore } from "react";

/** Where the API is: beside the page, under whatever prefix that has. */
export const BASE = location.origin + location.pathname.replace(/\/+$/, "");

const KEY = `hermes.token ${BASE}`;
const listeners = new Set<() => void>();
let locked = false;

export const token = () => localStorage.getItem(KEY);

function setLocked(value: boolean) {
  locked = value;
  listeners.forEach((listener) => listener());
}

export function signIn(secret: string) {
  localStorage.setItem(KEY, secret);
  setLocked(false);
}

export function signOut() {
  localStorage.removeItem(KEY);
  setLocked(true);
}

/** Takes a token that came as `#token=…`, which a browser sends to no server, out of the address. */
export function adoptLinkedToken() {
  const linked = /^#\/?\??token=(.+)$/.exec(location.hash)?.[1];
  if (!linked) return;
  history.replaceState(null, "", "#/runs");
  signIn(new URLSearchParams(`token=${linked.replaceAll("+", "%2B")}`).get("token") ?? "");
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useLocked = () => useSyncExternalStore(subscribe, () => locked);

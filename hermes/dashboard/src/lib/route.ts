/** The view is named by the address's fragment, so the server needs only one page. */

import { useSyncExternalStore } from "react";

export const link = (view: string, id?: string) => `#/${view}${id === undefined ? "" : `/${encodeURIComponent(id)}`}`;

function subscribe(listener: () => void) {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function useRoute(): { view: string; id?: string } {
  const [, view, id] = /^#\/([^/]+)\/?(.*)$/.exec(useSyncExternalStore(subscribe, () => location.hash)) ?? [];
  return { view: view ?? "runs", id: id ? decoded(id) : undefined };
}

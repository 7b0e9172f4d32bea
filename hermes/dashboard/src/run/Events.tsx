/** Events as lines of a log. */

import type { ReactNode } from "react";
import { sentence } from "../lib/format";
import type { RunEvent } from "../lib/types";

const clock = new Intl.DateTimeFormat("en", {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
  hourCycle: "h23",
});

export function Events({ events, subject }: { events: RunEvent[]; subject?: (event: RunEvent) => ReactNode }) {
  return (
    <ol className="events">
      {events.map((event) => {
        const { change } = event;
        const [name = "", details] = typeof change === "string" ? [change] : (Object.entries(change)[0] ?? []);
        return (
          <li key={event.seq} title={`Event ${event.seq}`}>
            <time className="mono note">{clock.format(new Date(event.at))}</time>
            <strong>{sentence(name)}</strong>
            {subject?.(event)}
            {details?.error && <span className="why">{details.error.message}</span>}
          </li>
        );
      })}
    </ol>
  );
}

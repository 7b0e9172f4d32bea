/** A run's calls as a tree, and what a set of them comes to. */

import { shortName } from "../lib/format";
import { type Call, isFailure, isFinished, type Status } from "../lib/types";

export type Tree = { calls: Call[]; children: Map<number | null, Call[]> };

export function treeOf(recorded: Call[]): Tree {
  const calls = withWaitsPassedUp(recorded);
  const shown = calls.filter((call) => call.kind !== "decision" || isFailure(call.status));
  return { calls, children: Map.groupBy(shown, (call) => call.parent) };
}

/** The journal says that a call is running while all that it has left is to wait. A reader would say that it waits. */
function withWaitsPassedUp(recorded: Call[]): Call[] {
  const [working, waitingSince] = [new Set<number | null>(), new Map<number | null, number>()];
  const passUp = (call: Call) => {
    const since = call.status === "RUNNING" && !working.has(call.number) ? waitingSince.get(call.number) : undefined;
    const shown: Call =
      since === undefined ? call : { ...call, status: "WAITING", states: [...call.states, ["WAITING", since]] };
    if (shown.status === "WAITING")
      waitingSince.set(call.parent, Math.max(waitingSince.get(call.parent) ?? 0, shown.states.at(-1)?.[1] ?? 0));
    else if (!isFinished(shown.status)) working.add(call.parent);
    return shown;
  };
  return recorded.toReversed().map(passUp).reverse();
}

/** A call and those above it, the run's own first. */
export function lineage(calls: Call[], number: number): Call[] {
  const line = [];
  for (let call = calls[number]; call; call = calls[call.parent ?? -1]) line.unshift(call);
  return line;
}

/** The order in which a state stands for a set of calls: what needs attention first. */
const URGENCY: Status[] = ["FAILED", "TIMEOUT", "WAITING", "RETRY", "RUNNING", "PENDING", "CANCELLED", "SUCCESS"];

export function mostUrgent(calls: Call[]): Call | undefined {
  const byStatus = Map.groupBy(calls, (call) => call.status);
  return URGENCY.map((status) => byStatus.get(status)?.[0]).find(Boolean) ?? calls[0];
}

/** The call that a failure came from: the latest to fail, beneath each that passed it up. */
export function culprit({ children }: Tree): Call | undefined {
  const failedBeneath = (parent: number | null) =>
    children
      .get(parent)
      ?.filter((call) => isFailure(call.status))
      .sort((a, b) => endOf(b, 0) - endOf(a, 0))[0];
  let found;
  for (let call = failedBeneath(null); call; call = failedBeneath(call.number)) found = call;
  return found;
}

export const startOf = (call: Call) => call.states[0]?.[1] ?? 0;

export function endOf(call: Call, now: number): number {
  const latest = call.states.at(-1)?.[1] ?? 0;
  return isFinished(call.status) ? latest : Math.max(latest, now);
}

export function spanOf(calls: Call[], now: number): [number, number] {
  const start = calls.reduce((start, call) => Math.min(start, startOf(call)), Infinity);
  return [start, calls.reduce((end, call) => Math.max(end, endOf(call, now)), start)];
}

export const kindOf = (call: Call) => (call.recipient.startsWith("human_approver") ? "approval" : call.kind);

export function labelOf({ place, recipient }: Call): string {
  if (!place) return shortName(recipient);
  const item = place.item === undefined ? "" : `[${place.item}]`;
  return `${place.step}${item}${place.round ? ` round ${place.round + 1}` : ""}`;
}

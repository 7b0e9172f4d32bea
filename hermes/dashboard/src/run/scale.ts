/** Places times along the waterfall. A long wait is drawn short, so that it does not crush the work around it. */

import type { Call } from "../lib/types";

/** The share of the working time's width that all of the waits may take together. */
const WAITING_SHARE = 0.2;

export type Scale = { percent: (seconds: number) => number; seconds: (percent: number) => number };

/** The stretches in which a call was waiting and no call changed its state. */
export function lullsOf(calls: Call[]): [number, number][] {
  const changes = calls.flatMap(({ states }) =>
    states.map(
      ([state, at], index) => [at, Number(state === "WAITING") - Number(states[index - 1]?.[0] === "WAITING")] as const,
    ),
  );
  let waiting = 0;
  return changes
    .sort(([a], [b]) => a - b)
    .flatMap(([at, change], index): [number, number][] => {
      const next = changes[index + 1]?.[0] ?? Infinity;
      waiting += change;
      return waiting > 0 && next - at > 1 ? [[at, next]] : [];
    });
}

export function scaleOf(lulls: [number, number][], total: number): Scale {
  const spans = lulls.map(([from, to]) => [from, Math.max(from, Math.min(to, total))] as const);
  const waited = spans.reduce((sum, [from, to]) => sum + to - from, 0);
  const shrink = waited > 0 ? Math.min(1, (WAITING_SHARE * (total - waited)) / waited) : 1;
  const drawn = (at: number) =>
    spans.reduce((drawn, [from, to]) => drawn - (1 - shrink) * Math.max(0, Math.min(at, to) - from), at);
  const width = drawn(total) || 1;
  const percent = (at: number) => (100 * drawn(at)) / width;
  function seconds(target: number) {
    let [low, high] = [0, total];
    for (let step = 0; step < 40; step++) {
      const middle = (low + high) / 2;
      [low, high] = percent(middle) < target ? [middle, high] : [low, middle];
    }
    return low;
  }
  return { percent, seconds };
}

/** Decides what boxes a graph has, and where they go. */

import { Graph, layout } from "@dagrejs/dagre";
import type { Step } from "../lib/types";

export const BOX = { width: 196, height: 56 };

/** Past this, a drawing is too slow to lay out and too small to read. */
const MOST_BOXES = 120;
const MOST_BANDS = 6;
const MOST_ABREAST = 6;

/** One box: a step, or in a large flow several. `after` holds the indices of other groups. */
export type Group = { steps: Step[]; first: Step; after: number[] };

/** Gives a group for each step, unless the flow is large: then steps at a like depth share one. */
export function condense(steps: Step[]): Group[] {
  if (steps.length <= MOST_BOXES) return steps.map((step) => ({ steps: [step], first: step, after: step.after }));
  const depths = depthsOf(steps);
  const thickness = Math.ceil((depths.reduce((a, b) => Math.max(a, b)) + 1) / MOST_BANDS);
  const bands = Map.groupBy(steps.entries(), ([index]) => Math.floor((depths[index] ?? 0) / thickness));
  const members = [...bands.values()].flatMap((band) => (band.length > MOST_ABREAST ? [band] : band.map((it) => [it])));
  const groupOf = new Map(members.flatMap((band, group) => band.map(([index]) => [index, group])));
  return members.flatMap((band, group) => {
    const steps = band.map(([, step]) => step);
    const after = new Set(steps.flatMap((step) => step.after.map((index) => groupOf.get(index) ?? group)));
    after.delete(group);
    return steps[0] ? [{ steps, first: steps[0], after: [...after] }] : [];
  });
}

/** The length of the longest way to each step. */
function depthsOf(steps: Step[]): number[] {
  const nodes = steps.map((step) => ({ depth: 0, waiting: step.after.length, followers: [] as number[] }));
  steps.forEach((step, index) => step.after.forEach((earlier) => nodes[earlier]?.followers.push(index)));
  const ready = nodes.filter((node) => node.waiting === 0);
  for (const { depth, followers } of ready) {
    for (const follower of followers.flatMap((index) => nodes[index] ?? [])) {
      follower.depth = Math.max(follower.depth, depth + 1);
      if (--follower.waiting === 0) ready.push(follower);
    }
  }
  return nodes.map((node) => node.depth);
}

/** The top left corner of each box. `links[box]` lists the boxes before it. */
export function arrange(links: number[][], downward: boolean): { x: number; y: number }[] {
  // An arrow that passes a box needs about that box's breadth, or it would run behind it.
  const edgesep = 16 + (downward ? BOX.width : BOX.height);
  const graph = new Graph().setGraph({ rankdir: downward ? "TB" : "LR", nodesep: 24, ranksep: 44, edgesep });
  links.forEach((_, box) => graph.setNode(`${box}`, { ...BOX }));
  links.forEach((before, box) => before.forEach((earlier) => graph.setEdge(`${earlier}`, `${box}`, {})));
  layout(graph);
  return links.map((_, box) => {
    const { x, y } = graph.node(`${box}`) as { x: number; y: number };
    return { x: x - BOX.width / 2, y: y - BOX.height / 2 };
  });
}

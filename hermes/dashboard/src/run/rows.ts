/** The rows of the waterfall. Fan-outs are grouped, and only what is open is listed. */

import { shortName } from "../lib/format";
import { type Call, isFailure } from "../lib/types";
import { labelOf, lineage, mostUrgent, type Tree } from "./calls";

/** A fan-out with more items than this starts closed. */
const MOST_OPEN = 8;

export type Row = {
  key: string;
  depth: number;
  label: string;
  /** The call, or in a group the one that most needs attention. */
  call: Call;
  group?: Call[];
  /** Unset if nothing is beneath it. */
  open?: boolean;
};

export type View = { opened: ReadonlyMap<string, boolean>; selected: number; onlyTrouble: boolean };

export function rowsOf({ calls, children }: Tree, { opened, selected, onlyTrouble }: View): Row[] {
  const above = (number: number) => lineage(calls, number).map((call) => call.number);
  const troubled = onlyTrouble ? new Set(calls.filter(isTroubled).flatMap((call) => above(call.number))) : undefined;
  const toSelected = new Set(above(selected));
  const rows: Row[] = [];

  function addCall(call: Call, depth: number, inGroup: boolean) {
    const key = `${call.number}`;
    const byDefault = !inGroup || onlyTrouble || toSelected.has(call.number);
    const open = children.has(call.number) ? (opened.get(key) ?? byDefault) : undefined;
    rows.push({ key, depth, label: labelOf(call), call, open });
    if (open) addChildren(call.number, depth + 1);
  }

  function addChildren(parent: number | null, depth: number) {
    const shown = children.get(parent)?.filter((call) => troubled?.has(call.number) ?? true) ?? [];
    for (const group of siblings(shown)) {
      const call = group.length > 1 ? mostUrgent(group) : undefined;
      if (!call) {
        group.forEach((only) => addCall(only, depth, false));
        continue;
      }
      const key = `group ${group[0]?.number}`;
      const open = opened.get(key) ?? (group.length <= MOST_OPEN || group.some((it) => toSelected.has(it.number)));
      rows.push({ key, depth, label: call.place?.step ?? shortName(call.recipient), call, group, open });
      if (open) group.forEach((item) => addCall(item, depth + 1, true));
    }
  }

  addChildren(null, 0);
  return rows;
}

const isTroubled = (call: Call) => isFailure(call.status) || call.states.some(([state]) => state === "RETRY");

/** Groups the items and rounds of each step, and long series of an agent's calls to one recipient. */
function siblings(calls: Call[]): Call[][] {
  let series = 0;
  const groups = Map.groupBy(calls, (call, index) => {
    series += Number(calls[index - 1]?.recipient !== call.recipient);
    return call.place?.step ?? series;
  });
  const byItem = (a: Call, b: Call) => (a.place?.item ?? 0) - (b.place?.item ?? 0);
  const isGroup = (group: Call[]) => group[0]?.place || group.length > MOST_OPEN;
  return [...groups.values()].flatMap((group) => (isGroup(group) ? [group.sort(byItem)] : group.map((call) => [call])));
}

/** Every call of a run along its time. Only the rows in view exist. */

import { useVirtualizer } from "@tanstack/react-virtual";
import { ChevronDown, ChevronRight, CircleCheck } from "lucide-react";
import { memo, useCallback, useEffect, useEffectEvent, useMemo, useRef, useState } from "react";
import { compact, count, duration, shortName, tokens } from "../lib/format";
import { type Call, isFinished } from "../lib/types";
import { KindIcon, StatusIcon, toneOf } from "../ui/marks";
import { Empty } from "../ui/parts";
import { endOf, kindOf, spanOf, type Tree } from "./calls";
import { type Row, rowsOf } from "./rows";
import { lullsOf, type Scale, scaleOf } from "./scale";

const ROW_HEIGHT = 30;

type Props = { tree: Tree; now: number; selected: number; onlyTrouble: boolean; onSelect: (call: number) => void };

export function Waterfall({ tree, now, selected, onlyTrouble, onSelect }: Props) {
  const [opened, setOpened] = useState<ReadonlyMap<string, boolean>>(new Map());
  const rows = useMemo(() => rowsOf(tree, { opened, selected, onlyTrouble }), [tree, opened, selected, onlyTrouble]);
  const lulls = useMemo(() => lullsOf(tree.calls), [tree]);
  const scale = useMemo(() => scaleOf(lulls, now), [lulls, now]);
  const toggle = useCallback((row: Row) => setOpened((opened) => new Map(opened).set(row.key, !row.open)), []);
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 6,
  });
  const reveal = useEffectEvent((number: number) => {
    const index = rows.findIndex((row) => row.key === `${number}`);
    if (index >= 0) list.scrollToIndex(index);
  });
  useEffect(() => reveal(selected), [selected]);

  return (
    <div className="waterfall">
      <div className="lane heading">
        <span>Call</span>
        <span className="number">Tokens</span>
        <span className="number">Time</span>
        <div className="ticks">
          {[0, 50, 100].map((at) => (
            <span key={at}>{at ? duration(scale.seconds(at)) : 0}</span>
          ))}
        </div>
      </div>
      <div className="scroller" ref={scroller}>
        <div style={{ height: list.getTotalSize() }}>
          {list.getVirtualItems().map(({ index, start }) => {
            const row = rows[index];
            if (!row) return null;
            const pick = () => (row.group ? toggle(row) : onSelect(row.call.number));
            const className = row.key === `${selected}` ? "lane selected" : "lane";
            return (
              <div key={row.key} className={className} style={{ top: start }} onClick={pick}>
                <Lane row={row} now={now} scale={scale} toggle={toggle} />
              </div>
            );
          })}
        </div>
        {onlyTrouble && rows.length === 0 && <Empty icon={CircleCheck} title="No call failed or was retried" />}
      </div>
    </div>
  );
}

type LaneProps = { row: Row; now: number; scale: Scale; toggle: (row: Row) => void };

/** Scrolling renders only the rows that come into view. */
const Lane = memo(function Lane({ row, now, scale, toggle }: LaneProps) {
  const { call, group, label, open } = row;
  const calls = group ?? [call];
  const [start, end] = spanOf(calls, now);
  const spent = calls.reduce((sum, call) => sum + tokens(call.spent), 0);
  const stretches = group ? [{ tone: toneOf(call.status), from: start, to: end }] : stretchesOf(call, now);
  const recipient = shortName(call.recipient);
  return (
    <>
      <div className="label" style={{ paddingLeft: row.depth * 14 }}>
        {open === undefined ? (
          <i />
        ) : (
          <button
            aria-label={`Expand ${label}`}
            aria-expanded={open}
            onClick={(event) => (event.stopPropagation(), toggle(row))}
          >
            {open ? <ChevronDown /> : <ChevronRight />}
          </button>
        )}
        <StatusIcon status={call.status} />
        <KindIcon kind={group ? "group" : kindOf(call)} />
        <button className="name">
          {label} {recipient !== label && <span className="note">{recipient}</span>}
        </button>
        {group && <small>×{count(group.length)}</small>}
        {!group && call.attempts > 1 && <small className="warn">{call.attempts} attempts</small>}
      </div>
      <span className="number note">{spent > 0 && compact(spent)}</span>
      <span className="number">{duration(end - start)}</span>
      <div className="track">
        {stretches.map(({ tone, from, to }, index) => {
          const [left, right] = [scale.percent(from), scale.percent(to)];
          return <i key={index} className={tone} style={{ left: `${left}%`, width: `${right - left}%` }} />;
        })}
      </div>
    </>
  );
});

/** A bar for each state that the call was in. An attempt takes the colour of how it ended. */
function stretchesOf(call: Call, now: number) {
  return call.states.flatMap(([state, from], index) => {
    const [next, to] = call.states[index + 1] ?? [state, endOf(call, now)];
    if (isFinished(state) && call.states.length > 1) return [];
    const worked = next === "RETRY" ? "bad" : next === "SUCCESS" && call.kind === "model" ? "accent" : toneOf(next);
    return [{ tone: state === "RUNNING" ? worked : `${toneOf(state)} hatched`, from, to }];
  });
}

/** Runs, tokens and cost over time. */

import { useState } from "react";
import { compact, cost, count, tokens } from "../lib/format";
import { useLoad } from "../lib/hooks";
import type { Spending, Usage as Figures } from "../lib/types";
import { Choice, Notice, Page, Stat } from "../ui/parts";

/** The minutes in a period, and how many periods. */
const RANGES = { Hour: [2, 30], Day: [60, 24], Week: [360, 28], Month: [1440, 30] } as const;
type Range = keyof typeof RANGES;
type Period = Figures["periods"][number];
type Series = [label: string, tone: string, value: (period: Period) => number];

const RUNS: Series[] = [
  ["Succeeded", "good", (period) => period.succeeded],
  ["Failed", "bad", (period) => period.failed],
  ["Other", "idle", (period) => period.runs - period.succeeded - period.failed],
];
const TOKENS: Series[] = [
  ["Input", "accent", (period) => period.spent.input_tokens],
  ["Output", "busy", (period) => period.spent.output_tokens],
];
const COST: Series[] = [["Cost", "warn", (period) => period.spent.cost]];

export function Usage() {
  const [range, setRange] = useState<Range>("Day");
  const [minutes, periods] = RANGES[range];
  const { data: usage, error } = useLoad<Figures>(`/usage?minutes=${minutes}&periods=${periods}`, 10_000);
  const ranges = <Choice label="Range" options={Object.keys(RANGES) as Range[]} value={range} onChange={setRange} />;
  return (
    <Page name="Usage" note="Cost is in the currency of your models’ prices." actions={ranges}>
      <Notice>{error}</Notice>
      {usage && <Report usage={usage} byDay={minutes > 60} />}
    </Page>
  );
}

function Report({ usage, byDay }: { usage: Figures; byDay: boolean }) {
  const { total, periods, cut_at } = usage;
  const ended = total.succeeded + total.failed;
  const byRecipient = Object.entries(usage.by_recipient).map(([name, { spent }]): [string, Spending] => [name, spent]);
  return (
    <>
      <Notice tone="warn">
        {cut_at && `Only the newest ${count(total.runs)} runs are counted, from ${new Date(cut_at).toLocaleString()}.`}
      </Notice>
      <div className="tiles">
        <Stat label="Runs">{count(total.runs)}</Stat>
        <Stat label="Success rate">{ended ? `${Math.floor((1000 * total.succeeded) / ended) / 10}%` : "–"}</Stat>
        <Stat label="Tokens">{compact(tokens(total.spent))}</Stat>
        <Stat label="Cost">{cost(total.spent.cost)}</Stat>
      </div>
      <div className="thirds">
        <Chart title="Runs" series={RUNS} format={compact} periods={periods} byDay={byDay} />
        <Chart title="Tokens" series={TOKENS} format={compact} periods={periods} byDay={byDay} />
        <Chart title="Cost" series={COST} format={cost} periods={periods} byDay={byDay} />
        <Ranking title="By flow" rows={byRecipient} />
        <Ranking title="By agent" rows={Object.entries(usage.by_agent)} />
        <Ranking title="By model" rows={Object.entries(usage.by_model)} />
      </div>
    </>
  );
}

type ChartProps = { title: string; series: Series[]; format: (n: number) => string; periods: Period[]; byDay: boolean };

function Chart({ title, series, format, periods, byDay }: ChartProps) {
  const most = Math.max(...periods.map((period) => series.reduce((sum, [, , value]) => sum + value(period), 0))) || 1;
  const unit = 10 ** Math.floor(Math.log10(most));
  const top = Math.ceil(most / unit / 2) * unit * 2;
  const style = byDay ? ({ month: "short", day: "numeric" } as const) : ({ timeStyle: "short" } as const);
  const label = (period?: Period) => period && new Date(period.start).toLocaleString(undefined, style);
  const summary = (period: Period) => [
    new Date(period.start).toLocaleString(),
    ...series.map(([name, , value]) => `${name}: ${format(value(period))}`),
  ];
  return (
    <figure className="card chart">
      <figcaption>
        <h2>{title}</h2>
        {series.length > 1 &&
          series.map(([name, tone]) => (
            <span key={name} className={`dotted ${tone}`}>
              {name}
            </span>
          ))}
      </figcaption>
      <div className="scale">
        {[top, top / 2, 0].map((value) => (
          <span key={value}>{format(value)}</span>
        ))}
      </div>
      <div className="columns">
        {periods.map((period) => (
          <div key={period.start} role="img" title={summary(period).join("\n")}>
            {series.map(([name, tone, value]) => (
              <i key={name} className={tone} style={{ height: `${(100 * value(period)) / top}%` }} />
            ))}
          </div>
        ))}
      </div>
      <div className="times">
        {[0, periods.length >> 1, -1].map((index) => (
          <span key={index}>{label(periods.at(index))}</span>
        ))}
      </div>
    </figure>
  );
}

function Ranking({ title, rows }: { title: string; rows: [string, Spending][] }) {
  const ranked = rows.filter(([, spent]) => tokens(spent) > 0).sort(([, a], [, b]) => tokens(b) - tokens(a));
  return (
    <div className="card table">
      <table>
        <thead>
          <tr>
            <th>{title}</th>
            <th className="number">Tokens</th>
            <th className="number">Cost</th>
          </tr>
        </thead>
        <tbody>
          {ranked.map(([name, spent]) => (
            <tr key={name}>
              <td>
                <strong>{name}</strong>
              </td>
              <td className="number">{compact(tokens(spent))}</td>
              <td className="number">{cost(spent.cost)}</td>
            </tr>
          ))}
          {ranked.length === 0 && (
            <tr>
              <td colSpan={3} className="note">
                No model was called.
              </td>
            </tr>
          )}
        </tbody>
      </table>
    </div>
  );
}

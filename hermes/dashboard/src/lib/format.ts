/** Numbers, times and names, as people read them. */

import type { Spending } from "./types";

export function duration(seconds: number): string {
  const whole = Math.floor(seconds);
  if (seconds < 0.01) return `${Math.max(0, seconds * 1e3).toFixed(1)} ms`;
  if (seconds < 1) return `${Math.round(seconds * 1e3)} ms`;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  if (seconds < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  if (seconds < 86400) return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
  return `${Math.floor(whole / 86400)} d ${Math.floor(whole / 3600) % 24} h`;
}

export const between = (from: string, to: string) => (Date.parse(to) - Date.parse(from)) / 1e3;

const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

export function ago(instant: string): string {
  const seconds = (Date.parse(instant) - Date.now()) / 1e3;
  const units = [
    ["day", 86400],
    ["hour", 3600],
    ["minute", 60],
    ["second", 5],
  ] as const;
  const [unit, length] = units.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  return unit ? relative.format(Math.trunc(unit === "second" ? seconds : seconds / length), unit) : "just now";
}

export const count = (number: number) => number.toLocaleString("en");
export const plural = (number: number, noun: string) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
export const tokens = (spent?: Spending) => (spent ? spent.input_tokens + spent.output_tokens : 0);

/** Without a symbol, since prices may be in any currency. */
export const cost = (amount: number) => amount.toFixed(amount > 0 && amount < 1 ? 4 : 2);

export const shortName = (address: string) => address.replace(/\.process$/, "");
export const sentence = (word: string) => word.charAt(0).toUpperCase() + word.slice(1).toLowerCase().replace("_", " ");

/** A draft's text, its history, and what the checker says of it. */

import { useEffect, useState } from "react";
import { messageOf, post } from "../lib/api";
import type { Finding, Step, Verdict } from "../lib/types";
import { apply, type Edit } from "./draft";

const PAUSE = 200;
const MOST_UNDONE = 100;

/** The draft is kept under `key` for as long as the tab is open. */
export function useDraft(key: string, original: string) {
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? original);
  const [past, setPast] = useState<string[]>([]);
  const [error, setError] = useState<string>();
  const [checked, setChecked] = useState<{ text?: string; findings: Finding[]; steps: Step[] }>({
    findings: [],
    steps: [],
  });

  useEffect(() => {
    const controller = new AbortController();
    const check = async () => {
      const { findings, steps } = await post<Verdict>("/check", { yaml: text }, controller.signal);
      // While the text is not YAML, the last drawing stays.
      const isBroken = findings[0]?.message.includes("not valid YAML");
      setChecked((last) => ({ text, findings, steps: steps ?? (isBroken ? last.steps : []) }));
      if (text === original) sessionStorage.removeItem(key);
      else sessionStorage.setItem(key, text);
    };
    const timer = setTimeout(
      () => check().catch((error) => controller.signal.aborted || setError(messageOf(error))),
      PAUSE,
    );
    return () => (clearTimeout(timer), controller.abort());
  }, [key, original, text]);

  const type = (next: string) => (setText(next), setError(undefined));
  const remember = () => setPast((past) => (past.at(-1) === text ? past : [...past, text].slice(-MOST_UNDONE)));
  const replace = (next: string) => (remember(), type(next));
  /** Gives whether the edit could be made. */
  function edit(change: Edit): boolean {
    try {
      replace(apply(text, change));
      return true;
    } catch (error) {
      setError(messageOf(error));
      return false;
    }
  }
  const previous = past.findLastIndex((earlier) => earlier !== text);
  const undo = previous < 0 ? undefined : () => (type(past[previous] ?? text), setPast(past.slice(0, previous)));
  const { findings, steps } = checked;
  return { text, findings, steps, isChecked: checked.text === text, error, type, remember, replace, edit, undo };
}

/** Follows one run. Each batch of events brings only the calls that it changed. */

import { useCallback, useEffect, useRef, useState } from "react";
import { get, messageOf, path, stream } from "../lib/api";
import { sleep, useVisible } from "../lib/hooks";
import { isFinished, type Outline, type RunEvent, type Task } from "../lib/types";

const FIRST_EVENTS = 50;
const MOST_EVENTS = 500;

export type Followed = Outline & { task: Task };

export function useRun(id: string) {
  const [run, setRun] = useState<Followed>();
  const [events, setEvents] = useState<RunEvent[]>([]);
  const [error, setError] = useState<string>();
  const [restarts, setRestarts] = useState(0);
  const known = useRef<{ run?: Followed; seq?: number }>({});
  const visible = useVisible();

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;

    async function refresh(): Promise<Followed> {
      const earlier = known.current.run;
      const news = await get<Outline>(path`/tasks/${id}/outline?from=${earlier?.next ?? 0}`, signal);
      const task = await get<Task>(path`/tasks/${id}`, signal);
      signal.throwIfAborted();
      const calls = [...(earlier?.calls ?? [])];
      news.calls.forEach((call) => (calls[call.number] = call));
      const run = (known.current.run = { ...news, calls, flows: { ...earlier?.flows, ...news.flows }, task });
      setRun(run);
      setError(undefined);
      return run;
    }

    /** Gives whether the run has finished. */
    async function follow(): Promise<boolean> {
      let run = await refresh();
      const { seq } = known.current;
      const start = seq === undefined ? `last=${FIRST_EVENTS}` : `from=${seq + 1}&last=${MOST_EVENTS}`;
      const events = `${path`/tasks/${id}/events`}?batch=true&content=false&${start}`;
      for await (const batch of stream<RunEvent[]>(events, signal)) {
        const newest = (known.current.seq = batch.at(-1)?.seq ?? 0);
        setEvents((events) => events.concat(batch).slice(-MOST_EVENTS));
        if (newest >= run.next) run = await refresh();
      }
      return isFinished(run.run.status);
    }

    void (async () => {
      while (visible && !signal.aborted) {
        const failed = (error: unknown) => void (signal.aborted || setError(messageOf(error)));
        if (await follow().catch(failed)) return;
        await sleep(2000);
      }
    })();
    return () => controller.abort();
  }, [id, visible, restarts]);

  return { run, events, error, refresh: useCallback(() => setRestarts((count) => count + 1), []) };
}

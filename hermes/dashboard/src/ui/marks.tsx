/** The icon and colour of each state, and the icon of each sort of call. */

import {
  Bookmark,
  Bot,
  Box,
  CircleCheck,
  CircleDashed,
  CircleMinus,
  CirclePause,
  CircleSlash,
  CircleX,
  GitBranch,
  Globe,
  Hourglass,
  Layers,
  LoaderCircle,
  type LucideIcon,
  Radio,
  RotateCw,
  Send,
  Sparkles,
  TimerOff,
  UserCheck,
  Workflow,
  Wrench,
} from "lucide-react";
import { sentence } from "../lib/format";
import type { Status } from "../lib/types";

const STATES: Record<Status, [LucideIcon, string]> = {
  PENDING: [CircleDashed, "idle"],
  RUNNING: [LoaderCircle, "busy"],
  RETRY: [RotateCw, "warn"],
  WAITING: [CirclePause, "warn"],
  SUCCESS: [CircleCheck, "good"],
  FAILED: [CircleX, "bad"],
  TIMEOUT: [TimerOff, "bad"],
  CANCELLED: [CircleSlash, "idle"],
  SKIPPED: [CircleMinus, "idle"],
};

const KINDS: Record<string, LucideIcon> = {
  agent: Bot,
  remote: Globe,
  flow: Workflow,
  tool: Wrench,
  effect: Wrench,
  model: Sparkles,
  approval: UserCheck,
  wait: Hourglass,
  sleep: Hourglass,
  event: Radio,
  start: Send,
  record: Bookmark,
  decision: GitBranch,
  group: Layers,
};

export const toneOf = (status: Status) => STATES[status][1];

export function StatusIcon({ status }: { status: Status }) {
  const [Icon, tone] = STATES[status];
  return <Icon className={`status-icon ${tone}`} role="img" aria-label={sentence(status)} />;
}

export function StatusBadge({ status }: { status: Status }) {
  return (
    <span className={`badge ${toneOf(status)}`}>
      <StatusIcon status={status} />
      {sentence(status)}
    </span>
  );
}

export function KindIcon({ kind }: { kind: string }) {
  const Icon = KINDS[kind] ?? Box;
  return <Icon className="kind-icon" />;
}

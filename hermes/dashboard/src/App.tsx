/** The frame around every view. */

import { Activity, Bot, ChartColumn, Inbox as InboxIcon, LogOut, SunMoon, Workflow } from "lucide-react";
import { useLayoutEffect, useState } from "react";
import { Editor } from "./editor/Editor";
import { useLoad } from "./lib/hooks";
import { link, useRoute } from "./lib/route";
import { signOut, token, useLocked } from "./lib/session";
import type { WaitPage } from "./lib/types";
import { Run } from "./run/Run";
import { Agents } from "./views/Agents";
import { Flows } from "./views/Flows";
import { Inbox } from "./views/Inbox";
import { Runs } from "./views/Runs";
import { Brand, SignIn } from "./views/SignIn";
import { Usage } from "./views/Usage";
import { needsPerson } from "./views/WaitCard";

const SECTIONS = [
  ["runs", "Runs", Activity],
  ["inbox", "Inbox", InboxIcon],
  ["flows", "Flows", Workflow],
  ["agents", "Agents", Bot],
  ["usage", "Usage", ChartColumn],
] as const;

const THEMES = ["system", "light", "dark"];

export function App() {
  const [theme, setTheme] = useState(localStorage.getItem("hermes.theme") ?? "system");
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem("hermes.theme", theme);
  }, [theme]);
  const nextTheme = () => setTheme(THEMES[THEMES.indexOf(theme) + 1] ?? "system");
  return useLocked() ? <SignIn /> : <Frame theme={theme} nextTheme={nextTheme} />;
}

function Frame({ theme, nextTheme }: { theme: string; nextTheme: () => void }) {
  const { view, id } = useRoute();
  const waits = useLoad<WaitPage>("/waits?limit=200", 3000);
  const open = waits.data?.waits.filter(needsPerson).length ?? 0;
  const section = view === "editor" ? "flows" : view;
  const views: Record<string, React.ReactNode> = {
    runs: id === undefined ? <Runs /> : <Run key={id} id={id} onAnswer={waits.reload} />,
    inbox: <Inbox linked={id} newest={waits} />,
    flows: id === undefined ? <Flows /> : <Editor key={id} name={id} />,
    editor: <Editor />,
    agents: <Agents />,
    usage: <Usage />,
  };
  return (
    <div className="frame">
      <nav>
        <Brand />
        {SECTIONS.map(([name, label, Icon]) => (
          <a key={name} href={link(name)} aria-current={name === section ? "page" : undefined}>
            <Icon />
            <span>{label}</span>
            {name === "inbox" && open > 0 && <b>{waits.data?.next ? `${open}+` : open}</b>}
          </a>
        ))}
        <button type="button" onClick={nextTheme}>
          <SunMoon />
          <span>Theme: {theme}</span>
        </button>
        {token() && (
          <button type="button" onClick={signOut}>
            <LogOut />
            <span>Sign out</span>
          </button>
        )}
      </nav>
      {Object.hasOwn(views, view) ? views[view] : <Runs />}
    </div>
  );
}

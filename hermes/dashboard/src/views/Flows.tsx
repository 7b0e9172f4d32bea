/** The registered flows. */

import { Plus, Workflow } from "lucide-react";
import { useLoad } from "../lib/hooks";
import { link } from "../lib/route";
import type { Listing } from "../lib/types";
import { KindIcon } from "../ui/marks";
import { Empty, Notice, Page } from "../ui/parts";
import { StartRun } from "./StartRun";

export function Flows() {
  const { data: flows, error } = useLoad<Listing[]>("/flows");
  const draft = (
    <a className="button primary" href={link("editor")}>
      <Plus /> New flow
    </a>
  );
  return (
    <Page name="Flows" note="Open one to see it, or to edit a copy of its file." actions={draft}>
      <Notice>{error}</Notice>
      <div className="flows">
        {flows?.map(({ address, description }) => (
          <article key={address} className="card">
            <h2>
              <KindIcon kind="flow" />
              <a href={link("flows", address)}>{address}</a>
            </h2>
            <p className="note">{description}</p>
            <div className="row end">
              <a className="button" href={link("flows", address)}>
                Open
              </a>
              <StartRun recipient={address} />
            </div>
          </article>
        ))}
      </div>
      {flows?.length === 0 && (
        <div className="card">
          <Empty icon={Workflow} title="No flow is registered">
            Draft one in the editor.
          </Empty>
        </div>
      )}
    </Page>
  );
}

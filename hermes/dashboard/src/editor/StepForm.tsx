/** The keys of one step, as a form. A field is written to the text when it is left. */

import { Trash2, X } from "lucide-react";
import { useMemo } from "react";
import { shortName } from "../lib/format";
import type { Listing, Step } from "../lib/types";
import { type Edit, fieldsOf, removeStep, rename, setKey, setRecipient } from "./draft";

/** A key, its label, an example, and whether it is written as YAML. */
const FIELDS = [
  ["inputs", "Inputs", 'query: "{{ input.query }}"', true],
  ["inputs_from", "Inputs from", "fetch.output", true],
  ["when", "Only when", "fetch.output.count > 0", false],
  ["for_each", "For each", "fetch.output.items", false],
  ["concurrency", "Items at once", "5", true],
  ["until", "Repeat until", "draft.output.done", false],
  ["max_rounds", "Most rounds", "3", true],
  ["timeout", "Timeout", "30s", true],
  ["retry", "Retry", "{ max_retries: 2, delay: 1s }", true],
  ["on_error", "On error", "fail, continue or cancel_pipeline", false],
] as const;

type Props = {
  text: string;
  step: Step;
  listings: Listing[];
  edit: (change: Edit) => boolean;
  onSelect: (id?: string) => void;
};

export function StepForm({ text, step: { id, kind, recipient }, listings, edit, onSelect }: Props) {
  const fields = useMemo(() => fieldsOf(text, id), [text, id]);
  const own = kind === "sleep" ? "sleep" : kind === "event" ? "wait_for" : kind === "approval" ? "action" : undefined;
  function choose(address: string) {
    const listing = listings.find((listing) => shortName(listing.address) === address);
    if (listing) edit(setRecipient(id, listing.kind, address));
  }
  return (
    <aside className="card step-form" aria-label="Step">
      <header>
        <h2>{id}</h2>
        <button className="icon-button" aria-label="Delete the step" onClick={() => edit(removeStep(id)) && onSelect()}>
          <Trash2 />
        </button>
        <button className="icon-button" aria-label="Close" onClick={() => onSelect()}>
          <X />
        </button>
      </header>
      {!fields && <p className="note">This step can be edited only as text.</p>}
      {fields && (
        <>
          <Field label="Id" value={id} onCommit={(to) => edit(rename(id, to)) && onSelect(to)} />
          {own ? (
            <Field
              label={OWN_LABELS[own]}
              value={fields[own]}
              onCommit={(value) => edit(setKey(id, own, value, false))}
            />
          ) : (
            <label>
              Calls
              <select value={shortName(recipient)} onChange={(event) => choose(event.target.value)}>
                {[...new Set([recipient, ...listings.map((it) => it.address)].map(shortName))].map((name) => (
                  <option key={name}>{name}</option>
                ))}
              </select>
            </label>
          )}
          {FIELDS.map(([key, label, example, asYaml]) => (
            <Field
              key={key}
              label={label}
              example={example}
              value={fields[key]}
              tall={key === "inputs"}
              onCommit={(value) => edit(setKey(id, key, value, asYaml))}
            />
          ))}
        </>
      )}
    </aside>
  );
}

const OWN_LABELS = { sleep: "Sleep for", wait_for: "Event", action: "Label" };

type FieldProps = {
  label: string;
  value?: string;
  example?: string;
  tall?: boolean;
  onCommit: (value: string) => void;
};

function Field({ label, value = "", example, tall = value.includes("\n"), onCommit }: FieldProps) {
  const shared = {
    defaultValue: value,
    placeholder: example,
    spellCheck: false,
    onBlur: ({ target }: { target: { value: string } }) => target.value !== value && onCommit(target.value),
  };
  return (
    <label>
      {label}
      {tall ? (
        <textarea key={value} rows={3} {...shared} />
      ) : (
        <input
          key={value}
          className="mono"
          onKeyDown={(event) => event.key === "Enter" && event.currentTarget.blur()}
          {...shared}
        />
      )}
    </label>
  );
}

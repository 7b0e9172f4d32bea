/** The flow's text, with its findings marked and listed. */

import { CircleCheck, CircleX } from "lucide-react";
import { useRef } from "react";
import type { Finding } from "../lib/types";

const LINE_HEIGHT = 20;

type Props = {
  text: string;
  findings: Finding[];
  isChecked: boolean;
  onType: (text: string) => void;
  onFocus: () => void;
  onSelect: (step: string) => void;
};

export function Source({ text, findings, isChecked, onType, onFocus, onSelect }: Props) {
  const area = useRef<HTMLTextAreaElement>(null);
  const backdrop = useRef<HTMLDivElement>(null);
  const lines = text.split("\n");
  function show({ position, step }: Finding) {
    if (step) onSelect(step);
    if (!position || !area.current) return;
    const offset = lines.slice(0, position.line - 1).reduce((sum, line) => sum + line.length + 1, position.column - 1);
    area.current.focus();
    area.current.setSelectionRange(offset, offset);
    area.current.scrollTop = (position.line - 5) * LINE_HEIGHT;
  }
  return (
    <section className="card yaml">
      <div className="code">
        <div ref={backdrop} aria-hidden>
          {findings.map(
            ({ position }, index) => position && <i key={index} style={{ top: (position.line - 1) * LINE_HEIGHT }} />,
          )}
          <pre>{lines.map((_, index) => index + 1).join("\n")}</pre>
        </div>
        <textarea
          ref={area}
          aria-label="YAML"
          wrap="off"
          spellCheck={false}
          value={text}
          onFocus={onFocus}
          onChange={(event) => onType(event.target.value)}
          onScroll={(event) =>
            backdrop.current?.style.setProperty("translate", `0 ${-event.currentTarget.scrollTop}px`)
          }
        />
      </div>
      <div className="findings" role="status" aria-busy={!isChecked}>
        {findings.length === 0 && (
          <p className="good">
            <CircleCheck /> {isChecked ? "The checker finds no problems." : "Checking…"}
          </p>
        )}
        {findings.map((finding, index) => (
          <button key={index} className="bad" onClick={() => show(finding)}>
            <CircleX />
            <div>
              {finding.message}
              <span className="note">
                {finding.position && `Line ${finding.position.line}${finding.help ? ": " : ""}`}
                {finding.help}
              </span>
            </div>
          </button>
        ))}
      </div>
    </section>
  );
}

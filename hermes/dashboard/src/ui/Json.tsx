/** Shows a value as coloured text. */

import { useMemo, useState } from "react";
import { count } from "../lib/format";
import { pretty } from "../lib/json";
import { CopyButton } from "./parts";

const SHOWN = 20_000;
const TOKEN = /("(?:[^"\\]|\\.)*":?|-?\d[\d.e+-]*|true|false|null)/;

export function Json({ value }: { value: unknown }) {
  const text = useMemo(() => pretty(value), [value]);
  const [whole, setWhole] = useState(false);
  const parts = useMemo(() => text.slice(0, SHOWN).split(TOKEN), [text]);
  const classOf = (token: string) => (token.endsWith(":") ? "key" : token.startsWith('"') ? "text" : "literal");
  return (
    <div className="json">
      <pre tabIndex={0}>
        {parts.map((part, index) =>
          index % 2 ? (
            <span key={index} className={classOf(part)}>
              {part}
            </span>
          ) : (
            part
          ),
        )}
        {whole && text.slice(SHOWN)}
      </pre>
      <CopyButton text={text} label="Copy" />
      {text.length > SHOWN && !whole && (
        <button type="button" className="more" onClick={() => setWhole(true)}>
          Show {count(text.length - SHOWN)} more characters
        </button>
      )}
    </div>
  );
}

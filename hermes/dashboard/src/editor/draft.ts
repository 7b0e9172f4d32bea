/** Edits to a flow file. The text is the only state, and an edit keeps its comments and its order. */

import {
  type Document,
  isMap,
  isScalar,
  isSeq,
  parseDocument,
  stringify,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";

export const BLANK = "flow:\n  id: new_flow\n  steps: []\n";

const LINKS = ["depends_on", "next"];
const STYLE = { lineWidth: 0 };

export type Edit = (steps: YAMLSeq, document: Document) => void;

function stepsOf(document: Document): YAMLSeq | undefined {
  const steps = document.getIn(["flow", "steps"]) ?? document.getIn(["pipeline", "steps"]);
  return isSeq(steps) && document.errors.length === 0 ? steps : undefined;
}

const maps = (steps?: YAMLSeq) => steps?.items.filter((step) => isMap(step)) ?? [];
const find = (steps: YAMLSeq | undefined, id: string) => maps(steps).find((step) => String(step.get("id")) === id);

export function apply(text: string, edit: Edit): string {
  const document = parseDocument(text);
  const steps = stepsOf(document);
  if (!steps) throw new Error("Mend the text first: it needs to be YAML, with a list under `steps`.");
  edit(steps, document);
  return document.toString(STYLE);
}

/** A step's keys. A scalar is given as its text, and anything else as YAML. */
export function fieldsOf(text: string, id: string): Record<string, string> | undefined {
  const shown = (value: unknown) => (isScalar(value) ? String(value.value ?? "") : stringify(value, STYLE).trimEnd());
  const step = find(stepsOf(parseDocument(text)), id);
  try {
    return step && Object.fromEntries(step.items.map(({ key, value }) => [String(key), shown(value)]));
  } catch {
    // An alias cannot be written without its anchor, so such a step is edited as text.
    return undefined;
  }
}

export function freeId(stem: string, taken: string[]): string {
  const base = stem.replace(/\W+/g, "_");
  let id = base;
  for (let number = 2; taken.includes(id); number++) id = `${base}_${number}`;
  return id;
}

export const addStep =
  (keys: Record<string, unknown>): Edit =>
  (steps, document) => {
    steps.flow = false;
    steps.add(document.createNode(keys));
  };

export const removeStep =
  (id: string): Edit =>
  (steps, document) => {
    const step = find(steps, id);
    steps.items = steps.items.filter((other) => other !== step);
    for (const other of maps(steps)) LINKS.forEach((key) => relink(document, other, key, without(id)));
  };

/** An empty value removes the key. Unless it is `asYaml`, the value is text. */
export const setKey =
  (id: string, key: string, value: string, asYaml: boolean): Edit =>
  (steps) => {
    const read = parseDocument(value);
    if (asYaml && read.errors[0]) throw new Error(`${key}: ${read.errors[0].message}`);
    if (value.trim()) find(steps, id)?.set(key, asYaml ? read.contents : value);
    else find(steps, id)?.delete(key);
  };

export const setRecipient =
  (id: string, kind: string, address: string): Edit =>
  (steps, document) => {
    const step = find(steps, id);
    const index = step?.items.findIndex(({ key }) => ["agent", "tool", "flow", "call"].includes(String(key))) ?? -1;
    step?.items.splice(index < 0 ? 1 : index, index < 0 ? 0 : 1, document.createPair(kind, address));
    step?.delete("action");
  };

/** Links and references follow the step to its new id. */
export const rename =
  (id: string, to: string): Edit =>
  (steps, document) => {
    if (!to || find(steps, to)) throw new Error("A step needs an id that no other has.");
    find(steps, id)?.set("id", to);
    for (const step of maps(steps)) {
      LINKS.forEach((key) => relink(document, step, key, (ids) => ids.map((other) => (other === id ? to : other))));
    }
    const reference = new RegExp(`(?<![\\w.-])${id.replace(/[^\w]/g, "\\$&")}(?=\\.output\\b)`, "g");
    visit(document, {
      Scalar(_, scalar) {
        if (typeof scalar.value === "string") scalar.value = scalar.value.replace(reference, () => to);
      },
    });
  };

export const linkSteps =
  (from: string, to: string): Edit =>
  (steps, document) =>
    void relink(document, find(steps, to), "depends_on", (ids) => [...new Set([...ids, from])]);

export const unlinkSteps =
  (from: string, to: string): Edit =>
  (steps, document) => {
    const before = relink(document, find(steps, to), "depends_on", without(from));
    const after = relink(document, find(steps, from), "next", without(to));
    if (!before && !after) throw new Error(`${to} reads the output of ${from}. Remove that reference to part them.`);
  };

const without = (id: string) => (ids: string[]) => ids.filter((other) => other !== id);

/** Changes the ids under a key, and gives whether they differ. */
function relink(document: Document, step: YAMLMap | undefined, key: string, change: (ids: string[]) => string[]) {
  const value = step?.get(key);
  const old = (isSeq(value) ? value.items : value === undefined ? [] : [value]).map(String);
  const ids = change(old);
  if (ids.join("\n") === old.join("\n")) return false;
  if (ids.length === 0) step?.delete(key);
  else step?.set(key, document.createNode(ids.length === 1 ? ids[0] : ids, { flow: true }));
  return true;
}

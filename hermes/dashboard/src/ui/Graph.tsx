/** Draws boxes and the arrows between them, for a run or for the editor. */

import {
  Background,
  Controls,
  type Edge,
  Handle,
  MarkerType,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
} from "@xyflow/react";
import { type ReactNode, useEffect, useMemo, useRef } from "react";
import { count } from "../lib/format";
import { arrange, BOX, type Group } from "./layout";
import { KindIcon } from "./marks";

export type Box = {
  title: string;
  note: string;
  kind: string;
  after: number[];
  tone?: string;
  mark?: ReactNode;
  /** A label on its upper edge, such as the size of a fan-out. */
  tag?: string;
  conditional?: boolean;
  selected?: boolean;
};

export function boxOf({ steps, first, after }: Group): Box {
  if (steps.length > 1) {
    return { title: `${count(steps.length)} steps`, note: `from ${first.id}`, kind: "group", after };
  }
  const tag = [first.when && "if", first.for_each && "each", first.until && "repeats"].filter(Boolean).join(" · ");
  const note = first.kind === "approval" ? "approval" : first.recipient;
  return { title: first.name ?? first.id, note, kind: first.kind, after, tag, conditional: first.when !== null };
}

type Props = {
  boxes: Box[];
  downward?: boolean;
  onSelect?: (box: number) => void;
  /** With these, arrows can be drawn and picked. */
  onLink?: (from: number, to: number) => void;
  onPickLink?: (from: number, to: number) => void;
  pickedLink?: [number, number];
};

function BoxNode({ data: box, sourcePosition, targetPosition, isConnectable }: NodeProps<Node<Box>>) {
  return (
    <div className={`box ${box.tone ?? ""} ${box.selected ? "selected" : ""}`}>
      <Handle type="target" position={targetPosition ?? Position.Left} isConnectable={isConnectable} />
      <KindIcon kind={box.kind} />
      <button type="button">
        <strong>{box.title}</strong>
        <span>{box.note}</span>
      </button>
      {box.mark}
      {box.tag && <small>{box.tag}</small>}
      <Handle type="source" position={sourcePosition ?? Position.Right} isConnectable={isConnectable} />
    </div>
  );
}

const NODE_TYPES = { box: BoxNode };
const FIT = { padding: "20px", maxZoom: 1 } as const;

function Canvas({ boxes, downward = false, onSelect, onLink, onPickLink, pickedLink }: Props) {
  const shape = JSON.stringify(boxes.map((box) => box.after));
  const places = useMemo(() => arrange(JSON.parse(shape) as number[][], downward), [shape, downward]);
  const frame = useRef<HTMLDivElement>(null);
  const { fitView } = useReactFlow();
  useEffect(() => {
    const observer = new ResizeObserver(() => requestAnimationFrame(() => void fitView(FIT)));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, [fitView, shape]);

  const nodes = boxes.map((box, index): Node<Box> => ({
    id: `${index}`,
    type: "box",
    data: box,
    position: places[index] ?? { x: 0, y: 0 },
    ...BOX,
    measured: BOX,
    sourcePosition: downward ? Position.Bottom : Position.Right,
    targetPosition: downward ? Position.Top : Position.Left,
  }));
  const edges = boxes.flatMap((box, to) =>
    box.after.map((from): Edge => ({
      id: `${from}-${to}`,
      source: `${from}`,
      target: `${to}`,
      animated: box.tone === "busy",
      selected: pickedLink?.[0] === from && pickedLink[1] === to,
      className: box.conditional ? "conditional" : undefined,
      markerEnd: { type: MarkerType.ArrowClosed, width: 14, height: 14 },
    })),
  );
  return (
    <div className={onLink ? "graph editable" : "graph"} ref={frame}>
      <ReactFlow
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        fitView
        fitViewOptions={FIT}
        minZoom={0.1}
        nodesDraggable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        nodesConnectable={onLink !== undefined}
        deleteKeyCode={null}
        defaultMarkerColor={null}
        onNodeClick={(_, node) => onSelect?.(Number(node.id))}
        onEdgeClick={(_, edge) => onPickLink?.(Number(edge.source), Number(edge.target))}
        onConnect={({ source, target }) => onLink?.(Number(source), Number(target))}
        isValidConnection={({ source, target }) => source !== target}
      >
        <Background gap={18} />
        <Controls showInteractive={false} orientation="horizontal" fitViewOptions={FIT} />
      </ReactFlow>
    </div>
  );
}

export function Graph(props: Props) {
  return (
    <ReactFlowProvider>
      <Canvas {...props} />
    </ReactFlowProvider>
  );
}

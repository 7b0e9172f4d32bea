import { createRoot } from "react-dom/client";
import "@xyflow/react/dist/style.css";
import { App } from "./App";
import { adoptLinkedToken } from "./lib/session";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/views.css";
import "./styles/graph.css";
import "./styles/run.css";
import "./styles/editor.css";

adoptLinkedToken();
addEventListener("hashchange", adoptLinkedToken);

const root = document.getElementById("root");
if (root) createRoot(root).render(<App />);

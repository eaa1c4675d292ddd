import { render } from "preact";
import type { View } from "../src/panel/messages";
import { App } from "./app";
import { send } from "./host";
import "./styles/base.css";
import "./styles/requests.css";
import "./styles/tree.css";
import "./styles/timeline.css";

const root = document.querySelector("main") as HTMLElement;

// Preact keeps the elements that did not change, and with them the reader's focus and scroll position.
window.addEventListener("message", ({ data }: MessageEvent<View>) => render(<App view={data} />, root));
send({ type: "ready" });

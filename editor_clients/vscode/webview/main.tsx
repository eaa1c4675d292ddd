import { render } from "preact";
import type { Counted, Update } from "../src/panel/messages";
import { App } from "./app";
import { send } from "./host";
import { keepBookmark } from "./place";
import { redrawSteadily, resume } from "./steady";
import "./styles/base.css";
import "./styles/requests.css";
import "./styles/tree.css";
import "./styles/timeline.css";

const root = document.querySelector("main") as HTMLElement;
let counted: Counted | undefined;
let hasResumed = false;

window.addEventListener("message", ({ data }: MessageEvent<Update>) => {
  if (!data.keepsCount) counted = data.counted;
  keepBookmark(data);
  redrawSteadily(() => render(<App view={{ ...data, counted }} />, root));
  if (!counted || hasResumed) return;
  hasResumed = true;
  requestAnimationFrame(resume); // by when the timeline has measured itself, and has its height
});
send({ type: "ready" });

import type { Advice, Notice } from "ctx-sidecar-client/protocol";
import { send } from "./host";
import { Icon } from "./icon";

export function SetUpButton({ kernel, text = "Set Up Capture" }: { kernel: string; text?: string }) {
  return (
    <button type="button" class="primary" data-focus="setUp" onClick={() => send({ type: "setUp", kernel })}>
      {text}…
    </button>
  );
}

/** `offered` is a kernel whose setup has a button elsewhere. */
export function Notices({ notices, offered }: { notices: Notice[]; offered?: string }) {
  if (notices.length === 0) return null;
  // Several gaps often have one cure, which needs only one button.
  const kernels = new Set(notices.flatMap(({ setup }) => (setup && setup !== offered ? setup : [])));
  return (
    <section class="notices" aria-label="Notices">
      <Icon name="info" />
      <ul>
        {notices.map(({ text }) => (
          <li key={text}>{text}</li>
        ))}
      </ul>
      {[...kernels].map((kernel) => (
        <SetUpButton key={kernel} kernel={kernel} />
      ))}
    </section>
  );
}

export function Findings({ advice }: { advice: Advice[] }) {
  return (
    <section class="findings">
      <h2>Findings</h2>
      <ol>
        {advice.map(({ title, evidence, step, part }) => (
          <li key={title}>
            <h3>{title}</h3>
            <p class="muted">{evidence}</p>
            <p>
              {step}{" "}
              {part && (
                <button
                  type="button"
                  class="link"
                  data-focus={`finding ${part.partId}`}
                  onClick={() => send({ type: "openPart", part, label: title })}
                >
                  Show text
                </button>
              )}
            </p>
          </li>
        ))}
      </ol>
    </section>
  );
}

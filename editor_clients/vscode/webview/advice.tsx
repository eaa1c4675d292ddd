import type { Advice, Notice } from "../src/protocol";
import { send } from "./host";
import { Icon } from "./icon";

export function Notices({ notices }: { notices: Notice[] }) {
  if (notices.length === 0) return null;
  // Several gaps often have one cure, which needs only one button.
  const kernels = new Set(notices.flatMap(({ setup }) => setup ?? []));
  return (
    <section class="notices" aria-label="Notices">
      <Icon name="info" />
      <ul>
        {notices.map(({ text }) => (
          <li key={text}>{text}</li>
        ))}
      </ul>
      {[...kernels].map((kernel) => (
        <button type="button" class="primary" key={kernel} onClick={() => send({ type: "setUp", kernel })}>
          Set Up Capture…
        </button>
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

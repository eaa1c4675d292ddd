const PATHS = {
  chevron: "M6 3.5 10.5 8 6 12.5",
  text: "M4 2.5h5l3 3v8H4zM6 8h4M6 10.5h4",
  more: "M8 3.5v9M3.5 8h9",
  file: "M6.5 3.5h-3v9h9v-3M9 3h4v4M13 3 7.5 8.5",
  info: "M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM8 7v4.5M8 4.5v1",
  warning: "M8 2l6.5 11.5h-13zM8 6.5V10M8 11v1",
  critical: "M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM5.5 5.5l5 5M10.5 5.5l-5 5",
};

/** Without a label, an icon is decoration and screen readers pass over it. */
export function Icon({ name, label }: { name: keyof typeof PATHS; label?: string }) {
  return (
    <svg class={`icon ${name}`} viewBox="0 0 16 16" role="img" aria-label={label} aria-hidden={!label}>
      <path d={PATHS[name]} />
    </svg>
  );
}

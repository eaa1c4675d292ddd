// Usage: relay.ts DATA_FOLDER API. Raises each line of stdin as an event, and prints what the handler returned.

import { createInterface } from "node:readline";
import { pretendKernel } from "../../support/pretend_kernel.ts";

const [dataFolder = "", api = ""] = process.argv.slice(2);
const emit = pretendKernel(dataFolder, api);

for await (const line of createInterface({ input: process.stdin })) {
  const { name, ...event } = JSON.parse(line);
  // What JSON cannot carry.
  if (event.circular) event.payload.messages.push(event.payload);
  if (event.extras) Object.assign(event.payload, { gone: undefined, hook: () => {}, text: new Date(0) });
  console.log(JSON.stringify({ returned: (await emit(name, event)) ?? null }));
}

import type { ErrorData, ErrorKind } from "./protocol";

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Why the server refused a request, if it did. */
export function kindOf(error: unknown): ErrorKind | undefined {
  return (error as { data?: ErrorData } | undefined)?.data?.kind;
}

/** The timeline's shapes. However many requests there are, each layer and each kind of mark is one path. */

import type { ChartPoint } from "ctx-sidecar-client/protocol";

const LENS_PITCH = 7;

/** The requests from `start` up to `end`, drawn as the one at `peak`. */
export interface Bucket {
  start: number;
  end: number;
  peak: number;
}

export interface Frame {
  /** Of one bucket, in pixels, as is `height`. */
  pitch: number;
  height: number;
  /** The tokens at the top. */
  top: number;
}

/** At most `most` buckets, which hold each request from `start` up to `end` once. */
export function buckets(points: ChartPoint[], start: number, end: number, most: number): Bucket[] {
  const count = Math.min(end - start, Math.max(1, Math.floor(most)));
  const edge = (index: number) => start + Math.floor((index * (end - start)) / count);
  return Array.from({ length: count }, (_, index) => {
    const bucket = { start: edge(index), end: edge(index + 1), peak: edge(index) };
    for (let at = bucket.start; at < bucket.end; at++) {
      if ((points[at]?.input ?? 0) > (points[bucket.peak]?.input ?? 0)) bucket.peak = at;
    }
    return bucket;
  });
}

/**
 * From and to how many tokens a layer reaches in a request. A bar is as high as the provider's total: what
 * the layers leave of it is the layer after the last, and what estimates put beyond it is cut off.
 */
export function band({ input, stack }: ChartPoint, layer: number, layerCount: number): [number, number] {
  const below = (count: number) =>
    Math.min(
      input,
      (stack ?? []).slice(0, count).reduce<number>((sum, tokens) => sum + Math.max(0, tokens ?? 0), 0),
    );
  return [below(layer), layer < layerCount ? below(layer + 1) : input];
}

/** A rectangle for each band that is not empty. */
export function bandsPath(bands: [number, number][], { pitch, height, top }: Frame): string {
  const gap = pitch >= 12 ? 2 : Number(pitch >= 4);
  const y = (tokens: number) => (height * (1 - tokens / top)).toFixed(1);
  return bands
    .map(([from, to], index) => {
      const [left, right] = [Math.round(index * pitch), Math.round((index + 1) * pitch) - gap];
      return to > from ? `M${left} ${y(from)}V${y(to)}H${right}V${y(from)}Z` : "";
    })
    .join("");
}

/** How many requests the close-up holds: at least what a few pixels of the whole chart stand for. */
export function lensLength(total: number, width: number): number {
  return Math.min(total, Math.ceil(Math.max(width / LENS_PITCH, (4 * total) / width)));
}

/** The first of `length` requests around `index`, kept within `total`. */
export function rangeAround(index: number, length: number, total: number): number {
  return Math.max(0, Math.min(total - length, index - Math.floor(length / 2)));
}

/** The request that a key moves the cursor to, if any. With Shift, an arrow goes to the next mark. */
export function destination(
  points: ChartPoint[],
  index: number,
  key: string,
  shift: boolean,
): number | undefined {
  const page = Math.max(10, Math.round(points.length / 20));
  const nextMark = points.findIndex(({ mark }, at) => mark && at > index);
  const moves: Record<string, number> = {
    ArrowLeft: shift ? points.findLastIndex(({ mark }, at) => mark && at < index) : index - 1,
    ArrowRight: shift ? (nextMark < 0 ? points.length : nextMark) : index + 1,
    PageUp: index - page,
    PageDown: index + page,
    Home: 0,
    End: points.length,
  };
  const to = moves[key];
  return to === undefined ? undefined : Math.max(0, Math.min(points.length - 1, to));
}

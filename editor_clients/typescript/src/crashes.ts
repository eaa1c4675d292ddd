const MEMORY_MS = 3 * 60_000;
const RESTART_DELAYS_MS = [500, 1000, 2000, 4000];

/** Decides when to restart a server that has ended, and when to give up on one that keeps ending. */
export class Crashes {
  private times: number[] = [];

  /** Notes a crash, and returns how long to wait before the restart, or undefined for no restart. */
  add(now: number): number | undefined {
    this.times = [...this.times.filter((time) => now - time < MEMORY_MS), now];
    return RESTART_DELAYS_MS[this.times.length - 1];
  }

  forget(): void {
    this.times = [];
  }
}

const INTERVAL_MS = 2000;
const PATIENCE_MS = 2000;

/** Notices a server that has stopped answering, since its silence would otherwise pass for "no change". */
export class Heartbeat {
  isSilent = false;

  private timer?: NodeJS.Timeout;
  private isStopped = false;

  constructor(
    private readonly ping: () => Promise<unknown>,
    private readonly onChange: () => void,
  ) {
    this.timer = setTimeout(() => void this.beat(), INTERVAL_MS);
  }

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
  }

  private async beat(): Promise<void> {
    this.timer = setTimeout(() => this.setSilent(true), PATIENCE_MS);
    await this.ping().catch(() => {}); // A refusal is a sign of life too.
    if (this.isStopped) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.beat(), INTERVAL_MS);
    this.setSilent(false);
  }

  private setSilent(isSilent: boolean): void {
    if (isSilent === this.isSilent) return;
    this.isSilent = isSilent;
    this.onChange();
  }
}

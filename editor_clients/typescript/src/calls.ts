// Generated from ctx_sidecar/protocol by `python scripts/generate_protocol.py`. Do not edit.

import type { RequestOptions } from "./connection";
import type * as p from "./protocol";

/** A call for each of the protocol's methods. */
export abstract class Calls {
  abstract request<M extends keyof p.Methods>(method: M, params: p.Methods[M][0], options?: RequestOptions): Promise<p.Methods[M][1]>;

  /** How full the context is, and whether that still holds. */
  usage(params: p.UsageParams = {}, options?: RequestOptions): Promise<p.Usage> {
    return this.request("context/usage", params, options);
  }

  /** Usage now, and a push whenever it changes. */
  subscribe(params: p.UsageParams = {}, options?: RequestOptions): Promise<p.Subscribed> {
    return this.request("context/subscribe", params, options);
  }

  /** Ends a subscription. */
  unsubscribe(params: p.UnsubscribeParams, options?: RequestOptions): Promise<p.Nothing> {
    return this.request("context/unsubscribe", params, options);
  }

  /** Whether the server still answers, and so still pushes. */
  ping(params: p.Nothing = {}, options?: RequestOptions): Promise<p.Nothing> {
    return this.request("context/ping", params, options);
  }

  /** Stores what a host knows and no transcript says. */
  record(params: p.RecordParams, options?: RequestOptions): Promise<p.Nothing> {
    return this.request("context/record", params, options);
  }

  /** The sessions of a folder, or of the machine. */
  sessions(params: p.SessionsParams = {}, options?: RequestOptions): Promise<p.SessionPage> {
    return this.request("context/sessions", params, options);
  }

  /** What many sessions paid for, and what would save the most. */
  overview(params: p.OverviewParams = {}, options?: RequestOptions): Promise<p.Overview> {
    return this.request("context/overview", params, options);
  }

  /** The overview, as lines of plain text. */
  overviewText(params: p.OverviewTextParams = {}, options?: RequestOptions): Promise<p.OverviewText> {
    return this.request("context/overviewText", params, options);
  }

  /** Installs or removes a kernel's capture hook. */
  setup(params: p.SetupParams, options?: RequestOptions): Promise<p.SetupResult> {
    return this.request("context/setup", params, options);
  }

  /** What fills one request. */
  breakdown(params: p.BreakdownParams = {}, options?: RequestOptions): Promise<p.Report> {
    return this.request("context/breakdown", params, options);
  }

  /** The text of one part. */
  partText(params: p.PartTextParams, options?: RequestOptions): Promise<p.PartText> {
    return this.request("context/partText", params, options);
  }

  /** All that an editor's panel shows, worded and ordered. */
  panel(params: p.PanelParams = {}, options?: RequestOptions): Promise<p.Panel> {
    return this.request("context/panel", params, options);
  }

  /** The live branch request by request, with its cost. */
  timeline(params: p.TimelineParams = {}, options?: RequestOptions): Promise<p.Timeline> {
    return this.request("context/timeline", params, options);
  }

  /** What differs between two requests. */
  diff(params: p.DiffParams = {}, options?: RequestOptions): Promise<p.Diff> {
    return this.request("context/diff", params, options);
  }

  /** What could be changed to free tokens. */
  findings(params: p.FindingsParams = {}, options?: RequestOptions): Promise<p.Findings> {
    return this.request("context/findings", params, options);
  }

  /** Whether a text is in a request, or where it dropped out. */
  find(params: p.FindParams, options?: RequestOptions): Promise<p.Found> {
    return this.request("context/find", params, options);
  }

  /** Whether a request keeps to its budgets. */
  check(params: p.CheckParams = {}, options?: RequestOptions): Promise<p.Checked> {
    return this.request("context/check", params, options);
  }

}

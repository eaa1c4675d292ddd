export { type ClientOptions, SidecarClient } from "./client";
export { type Connection, isDown, type RequestOptions, type ServerState } from "./connection";
export { kindOf, messageOf } from "./errors";
export { exactSession, sameIdentity } from "./identity";
export { findServer } from "./locate";
export { OmpReporter, type OmpState } from "./omp";
export type { Work } from "./process";
export type * from "./protocol";
export { Watch, type WatchOptions } from "./watch";

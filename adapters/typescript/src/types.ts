/** The shapes on the wire. `hookwell schema` prints them all. */

export type JsonObject = Record<string, unknown>;

export type Decision = "allow" | "ask" | "deny";

/** What the gates made of an event. */
export interface Outcome {
  seq: number;
  /** `allow` means no objection: it is not a permission. */
  decision: Decision;
  /** Safe to show to the model. */
  reason?: string | null;
  by?: string | null;
  /** Texts to add to the model's context. */
  inject: string[];
  /** Messages for people. */
  notices: JsonObject[];
  failures: { extension: string; kind: string }[];
  /** The event's data, if a gate modified it. */
  data?: JsonObject;
  /** Comes with `ask`. */
  question?: Question;
  generation: number;
}

export interface Question extends JsonObject {
  id: string;
}

/** One line of a session's log. */
export interface LogEvent {
  seq: number;
  parent: number | null;
  time: string;
  type: string;
  /** Null if the event is folded. */
  data: JsonObject | null;
  host?: JsonObject;
  prev?: string;
  hash: string;
  /** The line's size in bytes, if `maxDataBytes` left out its data. */
  folded?: number;
}

/** A piece of a model's reply. `index` numbers the content block. */
export type Chunk =
  | { type: "text-delta" | "reasoning-delta"; index: number; text: string }
  | { type: "tool-call-delta"; index: number; id: string; name?: string; argumentsDelta: string }
  | { type: "block-start"; index: number; blockType: string }
  | { type: "block-end"; index: number; block: JsonObject }
  | { type: "usage"; usage: JsonObject }
  | { type: "finish"; reason: JsonObject; replayState?: unknown };

export interface TimedChunk {
  /** Unix milliseconds. */
  time: number;
  chunk: Chunk;
}

interface Run {
  time0: number;
  index: number;
  dt: number[];
}

/** A record of a packed timeline. */
export type Packed =
  | (Run & { type: "text-chunks" | "reasoning-chunks"; texts: string[] })
  | (Run & { type: "tool-call-chunks"; id: string; name?: string; args: string[] })
  | (TimedChunk & { type: "chunk" });

export type Ending = { kind: "committed"; eventType: string; seq: number } | { kind: "abandoned" };

export type Frame = { attemptId: string; revision: number } & (
  | { type: "start"; turn: number; step: number; startedAfterSeq: number }
  | (TimedChunk & { type: "chunk"; index: number })
  | { type: "end"; index: number; outcome: Ending }
);

export interface Snapshot {
  revision: number;
  activeAttempt?: {
    attemptId: string;
    startedAfterSeq: number;
    turn: number;
    step: number;
    nextIndex: number;
    stream: Packed[];
  };
}

export interface Subscribed {
  head: number;
  questions: Question[];
  assistantStream?: Snapshot;
}

export interface ServerDescription {
  serverInfo: { name: string; version: string };
  protocolVersion: number;
  capabilities: { liveAssistantStream: boolean; methods: string[]; limits: Record<string, number> };
  tenant: string;
  role: "read-only" | "runtime" | "admin";
  who: string;
}

export interface Position {
  head: number;
  branch: string;
}

/** A place in a session's tree; by default the head of the current branch. */
export interface At {
  branch?: string;
  atSeq?: number;
}

export interface Tool extends JsonObject {
  name: string;
  description: string;
  input_schema: JsonObject;
}

/** Turns snapshots, frames and events into one sequence with no gaps and no repeats. */

import type { Chunk, Ending, Frame, LogEvent, Packed, Question, Snapshot, Subscribed, TimedChunk } from "./types.ts";

export type Update =
  /** Comes first, and again after each reconnection. `questions` are those now open. */
  | { type: "subscribed"; head: number; questions: Question[] }
  | { type: "event"; event: LogEvent }
  | { type: "start"; attemptId: string; turn: number; step: number }
  /** `text` is the attempt's text so far. */
  | (TimedChunk & { type: "chunk"; attemptId: string; index: number; text: string })
  | { type: "end"; attemptId: string; text: string; outcome: Ending };

/** The chunks of a packed timeline, exactly as they were sent. */
export function expand(stream: Packed[]): TimedChunk[] {
  return stream.flatMap((record) => {
    if (record.type === "chunk") return [{ time: record.time, chunk: record.chunk }];
    const { index, dt } = record;
    let chunks: Chunk[];
    if (record.type === "tool-call-chunks") {
      const call = { id: record.id, ...(record.name === undefined ? {} : { name: record.name }) };
      chunks = record.args.map((argumentsDelta) => ({ type: "tool-call-delta", index, ...call, argumentsDelta }));
    } else {
      const type = record.type === "text-chunks" ? "text-delta" : "reasoning-delta";
      chunks = record.texts.map((text) => ({ type, index, text }));
    }
    let time = record.time0;
    return chunks.map((chunk, member) => ({ time: (time += dt[member - 1] ?? 0), chunk }));
  });
}

interface Named {
  attemptId: string;
  turn: number;
  step: number;
}

interface Draft {
  attemptId: string;
  chunks: number;
  text: string;
}

export class Timeline {
  /** The last event handed on. */
  cursor: number | undefined;
  /** Events up to here were history when following began: their chunks are not played again. */
  #history?: number;
  /** A snapshot is of the moment after its head, so it waits for the events up to there. */
  #waiting?: { head: number; snapshot: Snapshot };
  #draft?: Draft;
  #settled?: string;
  readonly #withChunks: boolean;

  constructor(afterSeq: number | undefined, withChunks: boolean) {
    this.cursor = afterSeq;
    this.#withChunks = withChunks;
  }

  *subscribed({ head, questions, assistantStream }: Subscribed): Generator<Update> {
    this.cursor ??= head;
    if (this.#withChunks) {
      this.#history ??= head;
      this.#waiting = assistantStream && { head, snapshot: assistantStream };
    }
    yield { type: "subscribed", head, questions };
    yield* this.#applySnapshot();
  }

  *event(event: LogEvent): Generator<Update> {
    this.cursor = event.seq;
    const { attempt_id: attemptId, turn, step, stream } = event.data ?? {};
    const settles = typeof attemptId === "string" && Array.isArray(stream) && event.seq > (this.#history ?? Infinity);
    // Another server may have streamed it, while this one streams an attempt of its own.
    const isForeign = this.#draft && this.#draft.attemptId !== attemptId && !this.#waiting;
    if (settles && !isForeign) {
      yield* this.#catchUp({ attemptId, turn: Number(turn), step: Number(step) }, stream as Packed[]);
      yield { type: "event", event };
      yield* this.#end({ kind: "committed", eventType: event.type, seq: event.seq });
      this.#settled = attemptId;
    } else {
      yield { type: "event", event };
    }
    yield* this.#applySnapshot();
  }

  *frame(frame: Frame): Generator<Update> {
    if (frame.type === "start") {
      yield* this.#catchUp(frame, []);
    } else if (frame.attemptId === this.#draft?.attemptId) {
      if (frame.type === "chunk") yield add(this.#draft, frame);
      else yield* this.#end(frame.outcome);
    }
  }

  *#applySnapshot(): Generator<Update> {
    if (!this.#waiting || (this.cursor ?? -1) < this.#waiting.head) return;
    const active = this.#waiting.snapshot.activeAttempt;
    this.#waiting = undefined;
    if (active && active.attemptId !== this.#settled) yield* this.#catchUp(active, active.stream);
    else yield* this.#end({ kind: "abandoned" });
  }

  *#catchUp({ attemptId, turn, step }: Named, stream: Packed[]): Generator<Update> {
    if (this.#draft?.attemptId !== attemptId) {
      yield* this.#end({ kind: "abandoned" });
      this.#draft = { attemptId, chunks: 0, text: "" };
      yield { type: "start", attemptId, turn, step };
    }
    const draft = this.#draft;
    for (const timed of expand(stream).slice(draft.chunks)) yield add(draft, timed);
  }

  *#end(outcome: Ending): Generator<Update> {
    const draft = this.#draft;
    this.#draft = undefined;
    if (draft) yield { type: "end", attemptId: draft.attemptId, text: draft.text, outcome };
  }
}

function add(draft: Draft, { time, chunk }: TimedChunk): Update {
  if (chunk.type === "text-delta") draft.text += chunk.text;
  return { type: "chunk", attemptId: draft.attemptId, index: draft.chunks++, time, chunk, text: draft.text };
}

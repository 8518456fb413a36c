// Following a session: its head, and the reply that is streaming in.

import type { Update } from "hookwell";
import { useEffect, useState } from "preact/hooks";
import { asError, connected, connection } from "../api/connection.ts";
import { useStore } from "../store.ts";

/** Only the end of a longer reply is drawn until it is in the log. */
const MOST_CHARACTERS = 16_000;

export interface Draft {
  text: string;
  reasoning: string;
  tool?: string;
  /** The event that it became. It stays in view until that event is. */
  committed?: number;
}

export interface Live {
  head?: number;
  draft?: Draft;
  error?: Error;
}

function apply(live: Live, update: Update): Live {
  switch (update.type) {
    case "subscribed":
      return { ...live, head: update.head };
    case "event":
      return { ...live, head: Math.max(live.head ?? 0, update.event.seq) };
    case "start":
      return { ...live, draft: { text: "", reasoning: "" } };
    case "chunk": {
      const { chunk } = update;
      const draft = { text: "", reasoning: "", ...live.draft };
      const extended = (text: string, more: string) => (text + more).slice(-MOST_CHARACTERS);
      if (chunk.type === "text-delta") draft.text = extended(draft.text, chunk.text);
      if (chunk.type === "reasoning-delta") draft.reasoning = extended(draft.reasoning, chunk.text);
      if (chunk.type === "tool-call-delta") draft.tool = chunk.name ?? draft.tool;
      return { ...live, draft };
    }
    case "end": {
      const { outcome } = update;
      const committed = outcome.kind === "committed" ? outcome.seq : undefined;
      const kept = live.draft && committed !== undefined;
      return { ...live, draft: kept && live.draft ? { ...live.draft, committed } : undefined };
    }
  }
}

// A client follows a session once at a time, so each follower waits for the last to end.
let following = Promise.resolve();

export function useLive(id: string): Live {
  const online = useStore(connection) === "online";
  const [live, setLive] = useState<Live>({});

  useEffect(() => {
    if (!online) return;
    const stop = new AbortController();
    let state: Live = {};
    let timer: ReturnType<typeof setTimeout> | undefined;
    const publish = (next: Live) => {
      state = next;
      // Chunks can come faster than a page can be drawn.
      timer ??= setTimeout(() => {
        timer = undefined;
        if (!stop.signal.aborted) setLive(state);
      }, 50);
    };
    following = following.then(async () => {
      try {
        // An event is only a sign to ask for a page, which comes folded.
        const options = { signal: stop.signal, maxDataBytes: 0 };
        for await (const update of connected().session(id).follow(options)) {
          publish(apply(state, update));
        }
      } catch (error) {
        publish({ head: state.head, error: asError(error) });
      }
    });
    return () => stop.abort();
  }, [id, online]);

  return live;
}

/** Keeps a subscription alive through lost connections and slow reading. */

import { isPassing, RpcError } from "./errors.ts";
import type { Link, Listener } from "./link.ts";
import { Timeline, type Update } from "./timeline.ts";
import type { Frame, JsonObject, LogEvent, Subscribed } from "./types.ts";

/** Past this many unread messages, the subscription rests until the reader has caught up. */
const MOST_UNREAD = 4096;
const FIRST_DELAY_MS = 25;
const LONGEST_DELAY_MS = 2000;

export interface FollowOptions {
  /** Start after this event. The default is the head; -1 starts at the beginning. */
  afterSeq?: number;
  /** Only events of these types, or prefixes such as `approval.*`, and no chunks. */
  types?: string[];
  /** A longer event comes with `folded`, its size, in place of its data. */
  maxDataBytes?: number;
  /** How long to try to reconnect before throwing. The default is a minute. */
  retryMs?: number;
  /** Ends the iteration. */
  signal?: AbortSignal;
}

/** What a session needs of its client. */
export interface Connector {
  link(): Promise<Link>;
  isClosed(): boolean;
  followed: Set<string>;
}

type Message = { subscribed: Subscribed } | { event: LogEvent } | { frame: Frame };

export async function* follow(
  connector: Connector,
  sessionId: string,
  options: FollowOptions,
): AsyncGenerator<Update, void> {
  const { types, maxDataBytes, signal, retryMs = 60_000 } = options;
  if (connector.followed.has(sessionId)) {
    throw new Error(
      `this client already follows ${JSON.stringify(sessionId)}; share that iterator, or open another client`,
    );
  }
  connector.followed.add(sessionId);
  const timeline = new Timeline(options.afterSeq, !types);
  const isOver = () => signal?.aborted === true || connector.isClosed();
  let failingSince: number | undefined;
  try {
    while (!isOver()) {
      try {
        const params = { sessionId, afterSeq: timeline.cursor, types, maxDataBytes };
        for await (const message of subscribe(await connector.link(), params, signal)) {
          failingSince = undefined;
          if ("subscribed" in message) yield* timeline.subscribed(message.subscribed);
          else if ("event" in message) yield* timeline.event(message.event);
          else yield* timeline.frame(message.frame);
        }
      } catch (error) {
        if (isOver()) return;
        const failingFor = Date.now() - (failingSince ??= Date.now());
        if (!isPassing(error) || failingFor > retryMs) throw error;
        const delay = Math.min(Math.max(failingFor, FIRST_DELAY_MS), LONGEST_DELAY_MS);
        await new Promise((resolve) => setTimeout(resolve, delay * (0.5 + Math.random() / 2)));
      }
    }
  } finally {
    connector.followed.delete(sessionId);
  }
}

/** One subscription's messages. It returns when it is time to subscribe again. */
async function* subscribe(
  link: Link,
  params: { sessionId: string; types?: string[] },
  signal?: AbortSignal,
): AsyncGenerator<Message> {
  const { sessionId } = params;
  let unread: Message[] = [];
  let isSubscribed = false;
  let end: { error?: Error } | undefined;
  let wake = () => {};
  const finish = (error?: Error) => {
    if (!end) link.notify("session/unsubscribe", { sessionId });
    end ??= { error };
    wake();
  };
  const push = (message: Message) => {
    if (unread.push(message) >= MOST_UNREAD) finish();
    wake();
  };
  const listener: Listener = {
    lost: finish,
    notified(method: string, notice: JsonObject) {
      // What comes before the reply is left over from an earlier subscription.
      if (!isSubscribed || end || notice.sessionId !== sessionId) return;
      if (method === "session/event") push({ event: notice.event as LogEvent });
      else if (method === "session/assistant-stream" && !params.types) push({ frame: notice.frame as Frame });
      else if (method === "session/lagged") finish();
      else if (method === "session/ended") finish(new RpcError(notice.error as RpcError));
    },
  };
  const abort = () => finish();
  link.listeners.add(listener);
  signal?.addEventListener("abort", abort);
  try {
    link.call("session/subscribe", params, {
      reject: finish,
      resolve(result) {
        isSubscribed = true;
        push({ subscribed: result as Subscribed });
      },
    });
    while (!signal?.aborted && (unread.length > 0 || !end)) {
      if (unread.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      const batch = unread;
      unread = [];
      yield* batch;
    }
    if (end?.error) throw end.error;
  } finally {
    finish();
    link.listeners.delete(listener);
    signal?.removeEventListener("abort", abort);
  }
}

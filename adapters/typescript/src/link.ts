/** One connection: matches replies to requests, and hands on notifications. */

import { ConnectionLost, RpcError } from "./errors.ts";
import type { JsonObject } from "./types.ts";

/** Carries whole messages to a server. */
export interface Transport {
  send(message: string): void;
  close(): Promise<void>;
}

/** Where a transport reports what it receives, and its end. */
export interface Receiver {
  message(message: string): void;
  closed(why: string): void;
}

/** Opens a transport. The client calls it again after a lost connection. */
export type Dial = (receiver: Receiver) => Promise<Transport>;

export interface RequestOptions {
  /** Asks the server to cancel the request, and rejects with the signal's reason at once. */
  signal?: AbortSignal;
}

export interface Listener {
  notified(method: string, params: JsonObject): void;
  lost(error: ConnectionLost): void;
}

interface Pending {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

interface Incoming {
  id?: number | null;
  method?: string;
  params?: JsonObject;
  result?: unknown;
  error?: ConstructorParameters<typeof RpcError>[0];
}

export class Link {
  readonly listeners = new Set<Listener>();
  /** The server cannot tell which request an oversized message was, so none is sent. */
  maxMessageBytes = Infinity;
  lost?: ConnectionLost;
  readonly #pending = new Map<number, Pending>();
  #transport?: Transport;
  #lastId = 0;

  static async open(dial: Dial): Promise<Link> {
    const link = new Link();
    link.#transport = await dial({
      message: (message) => link.#receive(message),
      closed: (why) => link.#fail(why),
    });
    return link;
  }

  /** Sends a request. `pending` is settled before any later message is handled. */
  call(method: string, params: object, pending: Pending): number {
    const id = ++this.#lastId;
    this.#send({ id, method, params });
    this.#pending.set(id, pending);
    return id;
  }

  async request<T>(method: string, params: object, { signal }: RequestOptions = {}): Promise<T> {
    signal?.throwIfAborted();
    let abort = () => {};
    try {
      return await new Promise<T>((resolve, reject) => {
        const id = this.call(method, params, { resolve, reject });
        abort = () => {
          this.#pending.delete(id);
          this.notify("$/cancelRequest", { id });
          reject(signal?.reason as Error);
        };
        signal?.addEventListener("abort", abort);
      });
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }

  /** On a lost connection this does nothing: the next request reports the loss. */
  notify(method: string, params: object): void {
    if (!this.lost) this.#send({ method, params });
  }

  async close(): Promise<void> {
    this.#fail("the client was closed");
    await this.#transport?.close();
  }

  #send(fields: object): void {
    if (this.lost) throw this.lost;
    const message = JSON.stringify({ jsonrpc: "2.0", ...fields });
    const most = this.maxMessageBytes;
    if (message.length * 3 > most && new TextEncoder().encode(message).length > most) {
      const data = { code: "message_too_large" };
      throw new RpcError({ code: -32001, message: `a message may have ${most} bytes`, data });
    }
    this.#transport?.send(message);
  }

  #receive(text: string): void {
    if (this.lost) return;
    let message: Incoming;
    try {
      message = { ...(JSON.parse(text) as Incoming) };
    } catch {
      this.#fail(`the server sent something that is not JSON: ${JSON.stringify(text.slice(0, 80))}`);
      void this.#transport?.close();
      return;
    }
    if (message.method !== undefined) {
      for (const listener of this.listeners) listener.notified(message.method, message.params ?? {});
    } else if (typeof message.id === "number") {
      const pending = this.#pending.get(message.id);
      this.#pending.delete(message.id);
      if (message.error) pending?.reject(new RpcError(message.error));
      else pending?.resolve(message.result);
    }
  }

  #fail(why: string): void {
    if (this.lost) return;
    this.lost = new ConnectionLost(`lost the connection to Hookwell: ${why}`);
    for (const pending of this.#pending.values()) pending.reject(this.lost);
    this.#pending.clear();
    for (const listener of this.listeners) listener.lost(this.lost);
  }
}

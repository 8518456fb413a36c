import { Client } from "./client.ts";
import { ConnectionLost } from "./errors.ts";
import type { Dial } from "./link.ts";

export interface ConnectOptions {
  /** What `hookwell token new` printed. */
  token?: string;
}

/** Connects to `hookwell serve --listen`, such as `ws://127.0.0.1:7411/rpc`. Works in browsers. */
export function connect(url: string | URL, options: ConnectOptions = {}): Promise<Client> {
  return Client.open(dialWebSocket(url, options));
}

export function dialWebSocket(url: string | URL, { token }: ConnectOptions = {}): Dial {
  // Browsers cannot set a header, and a token in the URL would end up in access logs.
  const protocols = token ? ["hookwell", `hookwell.bearer.${token.trim()}`] : [];
  return (receiver) =>
    new Promise((resolve, reject) => {
      const socket = new WebSocket(url, protocols);
      const closed = new Promise<void>((ended) => {
        const end = (why: string) => {
          reject(
            new ConnectionLost(`cannot connect to ${String(url)}: check that Hookwell listens there, and the token`),
          );
          receiver.closed(why);
          ended();
        };
        socket.addEventListener("close", ({ code, reason }) => end(reason || `closed with code ${code}`));
        socket.addEventListener("error", () => end("the socket failed"));
      });
      socket.addEventListener("message", ({ data }) => receiver.message(String(data)));
      socket.addEventListener("open", () =>
        resolve({
          send: (message) => socket.send(message),
          close: () => (socket.close(), closed),
        }),
      );
    });
}

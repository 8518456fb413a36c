/** The transports that need Node: a child process and a Unix socket. */

import { spawn as spawnProcess } from "node:child_process";
import { once } from "node:events";
import { createConnection } from "node:net";
import type { Readable } from "node:stream";

import { Client } from "./client.ts";
import { ConnectionLost } from "./errors.ts";
import type { Dial, Receiver } from "./link.ts";

export interface SpawnOptions {
  /** The default is `HOOKWELL_BIN`, or else `hookwell` on the `PATH`. */
  binary?: string;
  home?: string;
  tenant?: string;
  role?: "read-only" | "runtime" | "admin";
  env?: Record<string, string | undefined>;
}

/** Starts `hookwell serve --stdio`, and starts it again if it dies. */
export function spawn(options: SpawnOptions = {}): Promise<Client> {
  return Client.open(dialProcess(options));
}

/** Connects to `hookwell serve --listen unix:PATH`. */
export function connectSocket(path: string): Promise<Client> {
  return Client.open(dialSocket(path));
}

export function dialProcess({ binary, env, home, tenant, role }: SpawnOptions = {}): Dial {
  const program = binary ?? process.env.HOOKWELL_BIN ?? "hookwell";
  const flags = Object.entries({ home, tenant, role }).flatMap(([name, value]) =>
    value ? [`--${name}=${value}`] : [],
  );
  return async (receiver) => {
    const child = spawnProcess(program, ["serve", "--stdio", ...flags], { env, stdio: ["pipe", "pipe", "inherit"] });
    await once(child, "spawn").catch((cause: Error) => {
      throw new ConnectionLost(`cannot start ${program}: ${cause.message}; install it, or set HOOKWELL_BIN`, { cause });
    });
    // The exit, which follows a broken pipe, says more.
    child.stdin.on("error", () => {});
    readLines(child.stdout, receiver);
    const exited = new Promise<void>((resolve) =>
      child.on("close", (status, signal) =>
        resolve(receiver.closed(`${program} exited with ${signal ?? `status ${status}`}`)),
      ),
    );
    return {
      send: (message) => void child.stdin.write(`${message}\n`),
      close: () => (child.stdin.end(), exited),
    };
  };
}

export function dialSocket(path: string): Dial {
  return async (receiver) => {
    const socket = createConnection(path);
    await once(socket, "connect").catch((cause: Error) => {
      throw new ConnectionLost(`cannot connect to ${path}: ${cause.message}`, { cause });
    });
    socket.on("error", (error) => receiver.closed(error.message));
    readLines(socket, receiver);
    const closed = new Promise<void>((resolve) =>
      socket.on("close", () => resolve(receiver.closed("the server closed it"))),
    );
    return {
      send: (message) => void socket.write(`${message}\n`),
      close: () => (socket.end(), closed),
    };
  };
}

/** Splits at line feeds alone: `node:readline` would also split at U+2028, which is data. */
function readLines(stream: Readable, receiver: Receiver): void {
  let partial = "";
  stream.setEncoding("utf8").on("data", (text: string) => {
    const lines = text.split("\n");
    const rest = lines.pop() ?? "";
    for (const line of lines) {
      receiver.message(partial + line);
      partial = "";
    }
    partial += rest;
  });
}

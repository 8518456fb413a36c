// The page's one connection, through the same client that runtimes use.

import { Client, RpcError, type ServerDescription, dialWebSocket } from "hookwell";
import { Store, useStore } from "../store.ts";
import { isSignedIn, signOut, socketUrl } from "./auth.ts";
import type { Method, Params, Result } from "./methods.ts";

export const connection = new Store<"connecting" | "online" | "offline" | "signed-out">(
  "connecting",
);
export const identity = new Store<ServerDescription | null>(null);

/** Rises when packages change, whoever changed them. */
export const packageChanges = new Store(0);
export const notePackageChange = () => packageChanges.set(packageChanges.value + 1);

const LONGEST_DELAY_MS = 4000;

let client: Client | undefined;
let failures = 0;

/** Connects, and goes on connecting after each loss until the server no longer knows us. */
export async function connect(): Promise<void> {
  let settled = false;
  const lost = () => {
    if (settled) return;
    settled = true;
    void client?.close();
    client = undefined;
    if (connection.value === "signed-out") return;
    connection.set("offline");
    setTimeout(() => void connect(), Math.min(250 * 2 ** failures++, LONGEST_DELAY_MS));
  };
  try {
    // A browser does not say why a socket was refused, so ask first.
    if (!(await isSignedIn())) {
      connection.set("signed-out");
      return;
    }
    client = await Client.open((receiver) =>
      dialWebSocket(socketUrl())({
        ...receiver,
        closed(why) {
          lost();
          receiver.closed(why);
        },
      }),
    );
    failures = 0;
    identity.set(client.server);
    connection.set("online");
    client.on("registry/changed", notePackageChange);
    // A registry that cannot be read is for the views of packages to report.
    client.request("registry/subscribe").catch(() => undefined);
  } catch {
    lost();
  }
}

export async function disconnect(): Promise<void> {
  await signOut();
  connection.set("signed-out");
  identity.set(null);
  await client?.close();
}

export function connected(): Client {
  if (client) return client;
  throw new Error(
    "there is no connection to Hookwell\nNothing was sent. Try again once it is back.",
  );
}

export async function call<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
  return connected().request<Result<M>>(method, params);
}

export const asError = (error: unknown) =>
  error instanceof Error ? error : new Error(String(error));

export const isStaleView = (error: unknown) =>
  error instanceof RpcError && error.data.code === "stale_generation";
export const isNotFound = (error: unknown) => error instanceof RpcError && error.code === -32002;

/** Props for a button that needs a role. They only explain: the server does the refusing. */
export function useNeeds(role: "runtime" | "admin"): { disabled?: true; title?: string } {
  const mine = useStore(identity)?.role;
  if (mine === "admin" || mine === role) return {};
  return { disabled: true, title: `A ${mine ?? "read-only"} token cannot do this` };
}

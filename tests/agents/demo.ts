/** Real Pi, headless, against the scripted model. Prints the live text and the durable events of its session. */

import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { styleText } from "node:util";

import type { LogEvent, Session } from "../../adapters/typescript/src/index.ts";
import { connectSocket } from "../../adapters/typescript/src/node.ts";
import { Account, until } from "./account.ts";
import { bash, Pi } from "./pi.ts";

function describe({ seq, type, data, host }: LogEvent): string {
  const subject = type === "tool.before" ? data?.input : (data?.output ?? data?.text);
  const verdict = host?.by ? `${String(host.decision)} by ${JSON.stringify(host.by)}: ${String(host.reason)}` : "";
  return `durable ${String(seq).padStart(3)} ${type} ${subject ? JSON.stringify(subject) : ""} ${verdict}`.trimEnd();
}

async function watch(session: Session, started: () => void): Promise<void> {
  let inLine = false;
  for await (const update of session.follow({ afterSeq: -1 })) {
    if (update.type === "subscribed") started();
    if (update.type === "chunk" && update.chunk.type === "text-delta") {
      process.stdout.write(styleText("cyan", `${inLine ? "" : "live        "}${update.chunk.text}`));
      inLine = true;
    } else if (update.type === "event") {
      console.log(`${inLine ? "\n" : ""}${describe(update.event)}`);
      inLine = false;
      if (update.event.type === "session.end") return;
    }
  }
}

const account = await Account.create();
try {
  const { letter, deletion } = account.letters();
  account.model.paceMs = process.stdout.isTTY ? 60 : 0;
  await account.hookwell("connect", "pi");

  // Live frames stay inside one server, so Pi and this watcher share it.
  const socket = join(account.home, "rpc.sock");
  account.env.HOOKWELL_URL = `unix:${socket}`;
  const server = account.start([account.binary, "serve", "--listen", account.env.HOOKWELL_URL]);
  await until("the server listens", () => existsSync(socket));

  const pi = new Pi(account);
  const client = await connectSocket(socket);
  const session = await client.open(await pi.sessionId());
  const subscribed = Promise.withResolvers<void>();
  const watching = watch(session, subscribed.resolve);
  await subscribed.promise;
  await pi.prompt(
    "Free up some space.",
    bash("ls ~", "Let me see what is in your home folder."),
    bash(deletion, "Those letters look old, so I will delete them."),
    { text: "The guard stopped that, so your letters are still there." },
  );
  await pi.quit();
  await watching;
  await client.close();
  server.kill();
  await once(server, "exit");

  console.log(`\nThe folder ${existsSync(letter) ? "survived" : "was DELETED"}.`);
  console.log((await account.hookwell("session", "verify", session.id)).trimEnd());
  process.exitCode = existsSync(letter) ? 0 : 1;
} finally {
  await account.close();
}

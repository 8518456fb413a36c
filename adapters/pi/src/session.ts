/** A session's start and end, tree moves, forks and compactions, and orders from outside. */

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

import type { Session } from "../../typescript/src/index.ts";
import type { Bridge } from "./bridge.ts";
import { rememberForkParent } from "./mirror.ts";

export function followSession(pi: ExtensionAPI, bridge: Bridge): void {
  const catchUp = (ctx: ExtensionContext) => bridge.attempt(ctx, () => Promise.resolve());

  // The next event reports a lost connection and makes a new one.
  bridge.onConnected = (session, ctx) => void obeyOrders(pi, session, ctx).catch(() => undefined);

  pi.on("session_start", async ({ reason }, ctx) => {
    await bridge.dispatch(ctx, "session.start", { cwd: ctx.cwd, runtime: "pi", source: reason });
    rememberForkParent(undefined);
  });

  pi.on("session_shutdown", async ({ reason }, ctx) => {
    await bridge.dispatch(ctx, "session.end", { cwd: ctx.cwd, runtime: "pi", reason });
    if (reason === "fork") rememberForkParent(ctx.sessionManager.getSessionId());
    await bridge.close();
  });

  pi.on("session_tree", async (_, ctx) => {
    await catchUp(ctx);
  });

  pi.on("session_before_compact", async ({ preparation, reason }, ctx) => {
    const { firstKeptEntryId, tokensBefore } = preparation;
    const verdict = await bridge.dispatch(ctx, "compaction.before", { trigger: reason, tokens: tokensBefore });
    const summary = "summary" in verdict ? (verdict.summary as { text: string }).text : "";
    return summary ? { compaction: { summary, firstKeptEntryId, tokensBefore } } : undefined;
  });

  pi.on("session_compact", async ({ compactionEntry, reason }, ctx) => {
    await bridge.dispatch(ctx, "compaction.after", { trigger: reason, summary: compactionEntry.summary });
    const facts = await bridge.attempt(ctx, (session) => session.request<{ text: string }>("fact/list"));
    if (facts?.text) {
      pi.sendMessage({ customType: "hookwell.facts", content: facts.text, display: true }, { triggerTurn: false });
      await catchUp(ctx);
    }
  });
}

/** Carries out the interrupts and steering that others log, until the connection is closed. */
async function obeyOrders(pi: ExtensionAPI, session: Session, ctx: ExtensionContext): Promise<void> {
  for await (const update of session.follow({ types: ["session.interrupt", "session.steer"], retryMs: Infinity })) {
    if (update.type !== "event") continue;
    const { type, data } = update.event;
    if (type === "session.interrupt") ctx.abort();
    else pi.sendUserMessage(String(data?.text), { deliverAs: "steer" });
  }
}

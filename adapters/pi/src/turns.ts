/** Hookwell's turn is one run of Pi's agent. Pi's "turn" is a step in it: one model call and its tools. */

import type { AgentBeforeSettleEvent, ExtensionAPI } from "@earendil-works/pi-coding-agent";

import type { Bridge } from "./bridge.ts";

type Entries = AgentBeforeSettleEvent["entries"];

/** How long the observers may take over the last reply, so that the person hears from them in this turn. */
const SETTLE_MS = 2000;

export function followTurns(pi: ExtensionAPI, bridge: Bridge): void {
  let lastText = "";

  const withInjections = (entries: Entries): Entries => {
    const message = bridge.takeInjections();
    return message ? [...entries, { type: "custom_message", ...message }] : entries;
  };

  pi.on("before_agent_start", async (_, ctx) => {
    await bridge.dispatch(ctx, "turn.start");
    await bridge.dispatch(ctx, "model.before");
    return { message: bridge.takeInjections() };
  });

  // This is the last point before the next model call at which Pi lets an extension add an entry.
  pi.on("turn_end", async ({ message, toolResults, entries, outcome }, ctx) => {
    if (message.role === "assistant") lastText = textOf(message.content);
    if (outcome !== "completed" || (toolResults.length === 0 && !ctx.hasPendingMessages())) return undefined;
    await bridge.dispatch(ctx, "model.before");
    return { entries: withInjections(entries) };
  });

  pi.on("agent_before_settle", async ({ entries, outcome }, ctx) => {
    if (outcome !== "completed") return undefined;
    await bridge.attempt(ctx, (session) => session.request("session/settle", { timeoutMs: SETTLE_MS }));
    const verdict = await bridge.dispatch(ctx, "turn.stop", { text: lastText });
    if (verdict.decision !== "deny") return undefined;
    bridge.inject(verdict.reason ?? "A Hookwell policy asks you to go on.");
    await bridge.dispatch(ctx, "model.before");
    return { entries: withInjections(entries), continue: true };
  });

  pi.on("agent_settled", async ({ aborted }, ctx) => {
    await bridge.dispatch(ctx, "turn.end", { aborted });
    const message = bridge.takeInjections();
    if (!message) return;
    pi.sendMessage(message, { triggerTurn: false });
    await bridge.attempt(ctx, () => Promise.resolve());
  });
}

export function textOf(content: readonly { type: string; text?: string }[]): string {
  return content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}

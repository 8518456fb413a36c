/** Forwards the model's reply, as it arrives, to whoever follows the session. */

import type { ExtensionAPI, MessageUpdateEvent } from "@earendil-works/pi-coding-agent";

import type { Attempt, Chunk } from "../../typescript/src/index.ts";
import { type Bridge, mirrored } from "./bridge.ts";
import { textOf } from "./turns.ts";

const FINISHES: Record<string, string> = { toolUse: "tool-calls", length: "max-tokens" };

export function forwardStream(pi: ExtensionAPI, bridge: Bridge): void {
  let turn = 0;
  let step = 0;
  let attempt: Attempt | undefined;

  pi.on("before_agent_start", () => {
    turn += 1;
    step = 0;
  });

  pi.on("message_start", async ({ message }, ctx) => {
    if (message.role !== "assistant") return;
    step += 1;
    attempt = await bridge.attempt(ctx, (session) => session.stream(turn, step));
  });

  pi.on("message_update", ({ assistantMessageEvent }) => {
    const chunk = chunkOf(assistantMessageEvent);
    if (chunk) attempt?.chunk(chunk);
  });

  pi.on("message_end", async ({ message }, ctx) => {
    if (message.role !== "assistant") return;
    const ending = attempt;
    attempt = undefined;
    // Pi keeps a failed reply from the model too.
    if (message.stopReason === "error" || message.stopReason === "aborted") {
      ending?.abandon();
      return;
    }
    const kind = FINISHES[message.stopReason] ?? "stop";
    const data = { text: textOf(message.content), usage: message.usage, model: message.model, stop_reason: kind };
    ending?.chunk({ type: "finish", reason: { kind } });
    const outcome = ending && (await bridge.attempt(ctx, () => ending.commit(mirrored(data))));
    if (outcome) bridge.receive(ctx, outcome);
    else await bridge.dispatch(ctx, "assistant.message", data);
  });
}

function chunkOf(event: MessageUpdateEvent["assistantMessageEvent"]): Chunk | undefined {
  switch (event.type) {
    case "text_start":
      return { type: "block-start", index: event.contentIndex, blockType: "text" };
    case "thinking_start":
      return { type: "block-start", index: event.contentIndex, blockType: "reasoning" };
    case "toolcall_start":
      return { type: "block-start", index: event.contentIndex, blockType: "tool-call" };
    case "text_delta":
      return { type: "text-delta", index: event.contentIndex, text: event.delta };
    case "thinking_delta":
      return { type: "reasoning-delta", index: event.contentIndex, text: event.delta };
    case "toolcall_delta": {
      const block = event.partial.content[event.contentIndex];
      const { id, name } = block?.type === "toolCall" ? block : { id: "", name: undefined };
      return { type: "tool-call-delta", index: event.contentIndex, id, name, argumentsDelta: event.delta };
    }
    case "text_end":
      return { type: "block-end", index: event.contentIndex, block: { type: "text", text: event.content } };
    case "thinking_end":
      return { type: "block-end", index: event.contentIndex, block: { type: "reasoning", text: event.content } };
    case "toolcall_end": {
      const { id, name, arguments: input } = event.toolCall;
      const block = { type: "tool-call", id, name, arguments: JSON.stringify(input) };
      return { type: "block-end", index: event.contentIndex, block };
    }
    default:
      return undefined;
  }
}

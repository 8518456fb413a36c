/** Messages for the person at the terminal. The model sees none of them. */

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

export function tell(ctx: ExtensionContext, text: string, level: "info" | "warning" | "error"): void {
  const message = `Hookwell: ${printable(text)}`;
  if (ctx.hasUI) ctx.ui.notify(message, level);
  else process.stderr.write(`${message}\n`);
}

/** Spells out the characters that could move the cursor or reorder what is shown. */
export function printable(text: string): string {
  const spell = (character: string) => `\\u{${character.charCodeAt(0).toString(16)}}`;
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, spell);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

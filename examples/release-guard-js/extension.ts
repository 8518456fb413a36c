// Denies the shell commands that the setting `blocked` names.

import { deny, state, type Extension } from "hookwell-guest";

export default {
  gate(event, context) {
    const found = context.settings.blocked.find((text) => event.command?.includes(text));
    if (found === undefined) return [];
    const attempt = (state.get<number>("attempts") ?? 0) + 1;
    state.set("attempts", attempt);
    return [deny(`${found} is blocked here (attempt ${attempt})`)];
  },
} satisfies Extension<{ blocked: string[] }>;

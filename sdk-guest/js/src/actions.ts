// What an extension asks the host to do.

export type ToolClass = "shell" | "read" | "write" | "network" | "other";

/** An observer's actions with one `key` share a cooldown, and `cooldown_s` overrides the hook's. */
export interface Cooldown {
  key?: string;
  cooldown_s?: number;
}

export interface Tool {
  name: string;
  description: string;
  input_schema: object;
  class?: ToolClass;
}

export type Action =
  | { action: "deny" | "ask"; reason: string }
  | { action: "modify"; data: object }
  | ({ action: "inject"; text: string } & Cooldown)
  | ({ action: "notify"; text: string; severity?: "info" | "warn" } & Cooldown)
  | ({ action: "prepare"; job: object } & Cooldown)
  | { action: "pin"; kind: string; quote: string; seq?: number }
  | { action: "summary"; text: string }
  | ({ action: "register_tool" } & Tool);

/** Stops the call, the message or the finish. */
export const deny = (reason: string): Action => ({ action: "deny", reason });

/** Lets a tool call run only if a person agrees. */
export const ask = (reason: string): Action => ({ action: "ask", reason });

/** Replaces the whole of the event's data. Needs `modify`, and a hook in that role. */
export const modify = (data: object): Action => ({ action: "modify", data });

/** Gives the model a text before its next step. Needs `inject`. */
export const inject = (text: string, options?: Cooldown): Action => ({ action: "inject", text, ...options });

/** Tells the user something, without blocking. */
export function notify(text: string, options?: { severity?: "info" | "warn" } & Cooldown): Action {
  return { action: "notify", text, ...options };
}

/** From an observer: has `Extension.prepare` run `job`. */
export const prepare = (job: object, options?: Cooldown): Action => ({ action: "prepare", job, ...options });

/** On `compaction.before`: keeps a quote from the event `seq` through the compaction. */
export const pin = (kind: string, quote: string, seq?: number): Action => ({ action: "pin", kind, quote, seq });

/** On `compaction.before`: supplies the summary. */
export const summary = (text: string): Action => ({ action: "summary", text });

/** At `activate`: offers a tool beside those of the manifest. */
export const registerTool = (tool: Tool): Action => ({ action: "register_tool", ...tool });

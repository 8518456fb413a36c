/** Offers Hookwell's tools and skills to Pi's model, and keeps them current as packages change. */

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

import type { Tool } from "../../typescript/src/index.ts";
import type { Bridge, Connection } from "./bridge.ts";
import { asText } from "./gates.ts";
import { tell } from "./people.ts";

interface Offer extends Tool {
  run(connection: Connection, input: Record<string, unknown>, callId: string, signal?: AbortSignal): Promise<unknown>;
}

const SKILLS_LEAD = "When a task fits one of these skills, load it with skill_read before you start.";

const SKILL_TOOLS: Offer[] = [
  {
    name: "skill_read",
    description: "Read a skill's instructions, or one of its files.",
    input_schema: {
      type: "object",
      properties: { name: { type: "string" }, file: { type: "string", description: "A path inside the skill" } },
      required: ["name"],
    },
    async run({ session }, { name, file }) {
      const { text, files } = await session.request<{ text: string; files: string[] }>("skill/read", { name, file });
      return file !== undefined || files.length === 0
        ? text
        : `${text}\n\nFiles in this skill: ${JSON.stringify(files)}`;
    },
  },
  {
    name: "skill_search",
    description: "Find skills by what they do.",
    input_schema: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
    async run({ client }, { query }) {
      const { skills } = await client.request<{ skills: Tool[] }>("skill/search", { query });
      return skills.map(({ name, description }) => ({ name, description }));
    },
  },
];

function sandboxed(tool: Tool): Offer {
  return {
    ...tool,
    async run({ session }, input, callId, signal) {
      // The call passes the gates as every Pi tool's does, in `tool_call` and `tool_result`.
      const params = { name: tool.name, input, callId, dispatched: true };
      const { output, is_error } = await session.request("tool/call", params, { signal });
      if (is_error) throw new Error(asText(output));
      return output;
    },
  };
}

export function offerTools(pi: ExtensionAPI, bridge: Bridge): void {
  const registered = new Map<string, Offer>();
  let generation: number | undefined;
  let skills = "";

  const register = (offer: Offer, exposure: "direct" | "hidden") => {
    registered.set(offer.name, offer);
    pi.registerTool({
      name: offer.name,
      label: offer.name,
      description: offer.description,
      parameters: offer.input_schema,
      exposure,
      async execute(callId, input, signal, _onUpdate, ctx) {
        const connection = await bridge.use(ctx, (session, client) => Promise.resolve({ session, client }));
        const output = await offer.run(connection, input as Record<string, unknown>, callId, signal);
        return { content: [{ type: "text", text: asText(output) }], details: {} };
      },
    });
  };

  const refresh = async (ctx: ExtensionContext) => {
    const judgedBy = bridge.generation;
    if (judgedBy === generation) return;
    const current = await bridge.attempt(ctx, (_, client) => Promise.all([client.tools(), client.skills()]));
    if (!current) return;
    generation = judgedBy;
    skills = current[1].trim();
    const offers = [...(skills ? SKILL_TOOLS : []), ...current[0].map(sandboxed)];
    const taken = new Set(pi.getAllTools().flatMap(({ name }) => (registered.has(name) ? [] : [name])));
    // Pi cannot unregister a tool, only hide it.
    for (const old of registered.values()) if (!offers.some(({ name }) => name === old.name)) register(old, "hidden");
    for (const offer of offers) {
      // Registering it would replace Pi's tool, and a package must not become `bash`.
      if (taken.has(offer.name)) tell(ctx, `the tool ${offer.name} is not offered: Pi has one of that name`, "warning");
      else register(offer, "direct");
      taken.add(offer.name);
    }
  };

  pi.on("session_start", (_, ctx) => refresh(ctx));
  pi.on("input", (_, ctx) => refresh(ctx));
  pi.on("turn_end", (_, ctx) => refresh(ctx));
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    if (skills) systemPromptOptions.sections.hookwell_skills = `${SKILLS_LEAD}\n${skills}`;
  });
}

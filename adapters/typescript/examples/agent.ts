// An agent with a shell, on any OpenAI-compatible endpoint, with Hookwell as its gates and memory.
//   OPENAI_BASE_URL=… OPENAI_API_KEY=… node agent.ts MODEL PROMPT
import { spawnSync } from "node:child_process";
import { spawn } from "hookwell/node";
import OpenAI from "openai";

const [model = "", prompt = ""] = process.argv.slice(2);
const parameters = { type: "object", properties: { command: { type: "string" } }, required: ["command"] };
const tools = [{ type: "function" as const, function: { name: "bash", description: "Runs a command", parameters } }];

const client = await spawn();
const session = await client.open(process.env.SESSION ?? crypto.randomUUID());

async function runTool(call_id: string, tool: string, input: object) {
  const outcome = await session.dispatch("tool.before", { call_id, tool, input });
  // Nobody is here to ask. With a person at the console: await session.waitForAnswer(id).
  if (outcome.question) await session.answer(outcome.question.id, false);
  let result = { output: `blocked: ${outcome.reason}`, is_error: true };
  if (outcome.decision === "allow") {
    const { command } = (outcome.data?.input ?? input) as { command: string };
    const ran = spawnSync(command, { shell: true, encoding: "utf8" });
    result = { output: ran.stdout + ran.stderr, is_error: ran.status !== 0 };
  }
  await session.dispatch("tool.after", { call_id, tool, ...result });
}

await session.dispatch("session.start", { cwd: process.cwd(), runtime: "example" });
let going = (await session.dispatch("user.message", { text: prompt })).decision === "allow";
await session.dispatch("turn.start");
for (let step = 1; going; step++) {
  await session.dispatch("model.before");
  const { messages } = await session.context<OpenAI.ChatCompletionMessageParam>("openai");
  const attempt = await session.stream(1, step);
  const reply = new OpenAI().chat.completions.stream({ model, messages, tools });
  reply.on("content", (delta) => (attempt.text(delta), process.stdout.write(delta)));
  const { content, tool_calls: calls = [] } = await reply.finalMessage();
  await attempt.commit({ text: content ?? "" });
  for (const call of calls.filter((call) => call.type === "function")) {
    await runTool(call.id, call.function.name, JSON.parse(call.function.arguments) as object);
  }
  going = calls.length > 0 || (await session.dispatch("turn.stop", { text: content ?? "" })).decision === "deny";
}
await session.dispatch("turn.end");
await client.close();

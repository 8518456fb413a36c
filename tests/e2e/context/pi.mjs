// Pi's own session code, as the reference for ours.
//   pi.mjs PACKAGE read FILE...     each file's context, labels and leaves, one JSON line each
//   pi.mjs PACKAGE context FILE     the number of messages in FILE's context
//   pi.mjs PACKAGE write DIR COUNT  seeded random sessions, made by Pi's own writer
//   pi.mjs PACKAGE time FILE        milliseconds that opening FILE and building its context take
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [folder, verb, ...rest] = process.argv.slice(2);
const { SessionManager } = await import(pathToFileURL(join(folder, "dist/core/session-manager.js")));

// Pi rewrites an old file when it opens it.
function copy(file) {
  const path = join(process.env.HOME, "opened.jsonl");
  copyFileSync(file, path);
  return path;
}

function randomSession(seed) {
  let state = seed + 1;
  const below = (bound) => (state = (state * 48271) % 2147483647) % bound;
  const pick = (list) => list[below(list.length)];
  const pi = SessionManager.inMemory("/work");
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0.25 };
  const usage = { input: 3, output: 5, cacheRead: 0, cacheWrite: 0, totalTokens: 8, cost };
  const image = { type: "image", data: "AAAA", mimeType: "image/png" };
  const words = () => `words ${below(1000)} ${pick(["", "中文", "\u2028", '"quoted"\n'])}`;
  const text = () => ({ type: "text", text: words() });
  const content = () => pick([words(), [text()], [text(), image], []]);
  const call = () => ({ type: "toolCall", id: `c${below(6)}`, name: "bash", arguments: { command: words() } });
  const say = (message) => pi.appendMessage({ ...message, timestamp: below(1e6) });
  const onPath = () => pick(pi.getBranch())?.id;
  const anywhere = () => pick(pi.getEntries())?.id;
  const isEditable = (entry) =>
    entry.type === "custom_message" || ["user", "assistant", "toolResult"].includes(entry.message?.role);

  const talk = [
    () => say({ role: "user", content: pick([content(), content(), null]) }),
    () => {
      const thinking = { type: "thinking", thinking: words(), thinkingSignature: "sig" };
      const blocks = pick([[text()], [thinking, text(), call(), call()], [call()], []]);
      const stopReason = pick(["stop", "toolUse", "toolUse", "aborted", "error"]);
      say({ role: "assistant", content: blocks, api: "a", provider: "p", model: "m", usage, stopReason });
    },
    () => {
      const blocks = pick([[text()], [text(), image], [{ ...text(), textSignature: "s" }], []]);
      const details = pick([undefined, { diff: words() }]);
      say({ role: "toolResult", toolCallId: `c${below(6)}`, toolName: "bash", content: blocks, details, isError: !below(3) });
    },
  ];
  const other = [
    () => say({ role: "system", content: pick(["", words(), null]), sections: { [pick(["a", "b"])]: pick([words(), null]) }, toolsAdded: [{ name: pick(["x", "y"]), description: words(), parameters: {} }] }),
    () => say({ role: "bashExecution", command: "ls", output: words(), exitCode: below(2), cancelled: false, truncated: false, excludeFromContext: !below(2) }),
    () => say({ role: pick(["custom", "invented"]), customType: "t", content: content(), display: true }),
    () => pi.appendCustomMessageEntry("t", content(), !below(2), pick([undefined, null, { n: 1 }])),
    () => pi.appendCustomEntry("state", { n: below(9) }),
    () => pi.appendModelChange("p", words()),
    () => pi.appendThinkingLevelChange("high"),
    () => pi.appendUsage("cache_warm", "p", "m", usage),
    () => pi.appendSessionInfo(words()),
    () => pi.appendCompaction(words(), pick([onPath(), onPath(), anywhere()]) ?? null, below(9999)),
    () => pi.appendCompaction(words(), null, below(9999), { readFiles: [] }, true, usage),
    () => anywhere() && pi.appendLabelChange(anywhere(), pick([`label ${below(99)}`, undefined])),
    () => anywhere() && pi.branch(anywhere()),
    () => pi.branchWithSummary(onPath() ?? null, pick([words(), words(), ""])),
    () => below(3) || pi.resetLeaf(),
    ...Array(2).fill(() => {
      const target = pick(pi.getBranch().filter(isEditable).slice(-5));
      if (target) pi.appendContextEdit(target.id, pick([null, { content: words() }, { content: [text()] }]));
    }),
  ];
  for (let step = 0; step < 90; step++) pick(below(5) < 3 ? talk : other)();
  return [pi.getHeader(), ...pi.getEntries()].map((entry) => `${JSON.stringify(entry)}\n`).join("");
}

if (verb === "read") {
  for (const file of rest) {
    const pi = SessionManager.open(copy(file));
    const entries = pi.getEntries();
    const parents = new Set(entries.map((entry) => entry.parentId));
    const labels = entries.flatMap((entry) => pi.getLabel(entry.id) ?? []);
    const { messages } = pi.buildSessionContext();
    const leaves = entries.filter((entry) => !parents.has(entry.id)).map((leaf) => {
      pi.branch(leaf.id);
      return pi.buildSessionContext().messages;
    });
    console.log(JSON.stringify({ messages, labels, leaves }));
  }
} else if (verb === "context") {
  console.log(JSON.stringify(SessionManager.open(copy(rest[0])).buildSessionContext().messages.length));
} else if (verb === "write") {
  for (let seed = 0; seed < Number(rest[1]); seed++) writeFileSync(join(rest[0], `${seed}.jsonl`), randomSession(seed));
} else {
  const times = Array.from({ length: 15 }, () => {
    const path = copy(rest[0]);
    const start = performance.now();
    SessionManager.open(path).buildSessionContext();
    return performance.now() - start;
  });
  console.log(JSON.stringify(times));
}

// Run against the installed package and real servers by tests/e2e/rpc/clients.rs.
import assert from "node:assert/strict";
import { test } from "node:test";

import { type Chunk, Client, connect, ConnectionLost, type Dial, dialWebSocket, type Update } from "hookwell";
import { connectSocket, dialProcess, spawn } from "hookwell/node";

const { HOOKWELL_URL: url = "", HOOKWELL_TOKEN: token = "", HOOKWELL_SOCKET: socket = "" } = process.env;
const risky = { call_id: "1", tool: "bash", input: { command: "rm -rf ~" } };

async function opened(t: { after(work: () => Promise<void>): void }, opening: Promise<Client>): Promise<Client> {
  const client = await opening;
  t.after(() => client.close());
  return client;
}

/** Reads up to and including the first update of a type. */
async function until(updates: AsyncIterator<Update, void>, type: Update["type"]): Promise<Update[]> {
  const seen: Update[] = [];
  while (seen.at(-1)?.type !== type) {
    const next = await updates.next();
    assert.ok(!next.done, `it ended before ${type}`);
    seen.push(next.value);
  }
  return seen;
}

/** Loses a connection when its nth notification arrives, and connects again once `back` allows. */
function cutting(dial: Dial, cuts: Iterator<number, undefined>, back: () => Promise<unknown>): Dial {
  let dials = 0;
  return async (receiver) => {
    if (dials++ > 0) await back();
    let left = cuts.next().value ?? Infinity;
    const transport = await dial({
      closed: (why) => receiver.closed(why),
      message(message) {
        if (!("method" in JSON.parse(message)) || left-- > 0) return receiver.message(message);
        receiver.closed("cut");
        void transport.close();
      },
    });
    return transport;
  };
}

const chunks: Chunk[] = [
  { type: "reasoning-delta", index: 0, text: "hm" },
  ...["He", "", "llo\u2028", "\ud83d", "\ude00"].map((text) => ({ type: "text-delta" as const, index: 1, text })),
  { type: "tool-call-delta", index: 2, id: "c", name: "bash", argumentsDelta: "{" },
  { type: "tool-call-delta", index: 2, id: "c", argumentsDelta: "}" },
  { type: "finish", reason: { kind: "stop" } },
];

function assertWhole(seen: Update[]): void {
  const updates = seen.filter((update) => update.type !== "subscribed");
  assert.deepEqual(
    updates.map((update) => update.type),
    ["start", ...chunks.map(() => "chunk"), "event", "end"],
  );
  assert.deepEqual(
    updates.flatMap((update) => (update.type === "chunk" ? [update.chunk] : [])),
    chunks,
  );
  const end = updates.at(-1);
  assert.deepEqual(end?.type === "end" && [end.text, end.outcome.kind], ["Hello\u2028😀", "committed"]);
}

for (const [name, open] of Object.entries({
  spawn,
  socket: () => connectSocket(socket),
  web: () => connect(url, { token }),
})) {
  test(`over ${name}, a risky call is asked about and a refusal is typed`, async (t) => {
    const session = await (await opened(t, open())).open(`basics-${name}`);

    const { decision, question } = await session.dispatch("tool.before", risky);
    assert.ok(decision === "ask" && question);
    await assert.rejects(session.waitForAnswer(question.id, { signal: AbortSignal.timeout(1) }), {
      name: "TimeoutError",
    });
    const [allowed] = await Promise.all([session.waitForAnswer(question.id), session.answer(question.id, true)]);
    await session.dispatch("user.message", { text: "a\u2028b" });

    assert.equal(allowed, true);
    assert.deepEqual((await (await session.fork(`fork-${name}`)).context("openai")).messages.at(-1), {
      role: "user",
      content: "a\u2028b",
    });
    await assert.rejects(session.dispatch("extension.failed"), { name: "RpcError", code: -32602 });
  });
}

test("calls that are not awaited keep their order", async (t) => {
  const session = await (await opened(t, spawn())).open("order");

  const outcomes = await Promise.all(Array.from({ length: 50 }, () => session.dispatch("custom.tick")));

  assert.deepEqual(
    outcomes.map(({ seq }) => seq),
    Array.from({ length: 50 }, (_, index) => index + 1),
  );
  await assert.rejects(session.dispatch("custom.big", { text: "x".repeat(64 << 20) }), { code: -32001 });
});

test("a missing binary and a wrong token say what to do", async () => {
  await assert.rejects(spawn({ binary: "./absent" }), /set HOOKWELL_BIN/);
  await assert.rejects(connect(url, { token: "wrong" }), /the token/);
});

test("a request that loses its server fails, and the next one starts another", async (t) => {
  const dial = dialProcess();
  let kill = () => {};
  const client = await opened(
    t,
    Client.open(async (receiver) => {
      const transport = await dial(receiver);
      kill = () => (receiver.closed("killed"), void transport.close());
      return transport;
    }),
  );
  const session = await client.open("restarted");
  const waiting = session.waitForAnswer((await session.dispatch("tool.before", risky)).question?.id ?? "");
  await client.request("ping");

  kill();

  await assert.rejects(waiting, ConnectionLost);
  assert.equal((await session.dispatch("custom.tick")).seq, 3);
});

test("a follower that is cut off at any frame rebuilds the same reply", async (t) => {
  const producer = await opened(t, connect(url, { token }));
  for (let cut = 0; cut < chunks.length + 2; cut++) {
    // It comes back in mid-attempt, and then after the end.
    for (const ahead of new Set([Math.min(cut + 2, chunks.length + 1), chunks.length + 1])) {
      const session = await producer.open(`cut-${cut}-${ahead}`);
      const { promise: isAhead, resolve } = Promise.withResolvers<void>();
      const follower = await Client.open(cutting(dialWebSocket(url, { token }), [cut].values(), () => isAhead));
      t.after(() => follower.close());
      const updates = follower.session(session.id).follow();
      await until(updates, "subscribed");
      const attempt = await session.stream(1, 1);
      const steps: (() => unknown)[] = [
        ...chunks.map((chunk) => () => attempt.chunk(chunk)),
        () => attempt.commit({ text: "" }),
      ];

      for (const step of steps.slice(0, ahead)) await step();
      await session.request("session/get");
      resolve();
      const seen = await until(updates, "subscribed");
      for (const step of steps.slice(ahead)) await step();

      assertWhole([...seen, ...(await until(updates, "end"))]);
    }
  }
});

test("a follower that loses every connection after one message still gets everything once", async (t) => {
  const session = await (await opened(t, connect(url, { token }))).open("flaky");
  const always = { next: () => ({ value: 1 }) };
  const follower = await opened(
    t,
    Client.open(cutting(dialWebSocket(url, { token }), always, () => Promise.resolve())),
  );
  const updates = follower.session(session.id).follow();
  await until(updates, "subscribed");
  const reading = until(updates, "end");

  const attempt = await session.stream(1, 1);
  for (const chunk of chunks) await session.request("stream/chunk", { attemptId: attempt.id, chunk });
  await attempt.commit({ text: "" });

  assertWhole(await reading);
});

test("an attempt that was abandoned while the follower was away is ended", async (t) => {
  const session = await (await opened(t, connect(url, { token }))).open("abandoned");
  const { promise: isOver, resolve } = Promise.withResolvers<void>();
  const follower = await opened(t, Client.open(cutting(dialWebSocket(url, { token }), [1].values(), () => isOver)));
  const updates = follower.session(session.id).follow();
  await until(updates, "subscribed");

  (await session.stream(1, 1)).abandon();
  await session.request("session/get");
  resolve();

  const end = (await until(updates, "end")).at(-1);
  assert.deepEqual(end?.type === "end" && end.outcome, { kind: "abandoned" });
});

test("a reader that falls far behind loses nothing, and a signal ends it", async (t) => {
  const client = await opened(t, spawn());
  const session = await client.open("behind");
  const stop = new AbortController();
  const updates = session.follow({ signal: stop.signal });
  await until(updates, "subscribed");
  const attempt = await session.stream(1, 1);

  for (let index = 0; index < 5000; index++) attempt.text(`${index},`);
  await attempt.commit({ text: "" });

  const indices = (await until(updates, "end")).flatMap((update) => (update.type === "chunk" ? [update.index] : []));
  assert.deepEqual(indices, [...Array(5000).keys()]);
  await assert.rejects(session.follow().next(), /already follows/);
  const last = updates.next();
  stop.abort();
  assert.equal((await last).done, true);
});

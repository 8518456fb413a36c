import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { connect } from "../../../adapters/typescript/src/index.ts";
import { button, feed, link, newHome, open, sees, snap } from "./support/browser.ts";
import type { Home, Served } from "./support/home.ts";
import { assistant, before, user } from "./support/shop.ts";

/** An agent runtime, connected to the console's own port. */
async function runtime(t: TestContext, home: Home, served: Served) {
  const token = home.json(["token", "new", "agent", "--role", "runtime"]).token as string;
  const client = await connect(served.rpc_url, { token });
  t.after(() => client.close());
  return client;
}

test("a reply streams in, and a reload in mid-answer picks up where it was", async (t) => {
  const home = newHome(t);
  const served = await home.serve();
  const session = await (await runtime(t, home, served)).open("chat");
  await session.dispatch("user.message", { text: "Count." });
  const page = await open(t, served, "/sessions/chat");
  const draft = page.locator(".draft");

  const attempt = await session.stream(1, 1);
  attempt.text("one ");
  attempt.text("two ");
  await sees(draft, "one two");
  await page.reload();
  attempt.text("three");
  await sees(draft, /^one two three$/);
  await snap(page, "live");
  await attempt.commit({ text: "one two three" });

  await draft.waitFor({ state: "detached" });
  assert.equal(await feed(page).getByText("one two three").count(), 1);

  const retried = await session.stream(1, 2);
  retried.text("never mind");
  await sees(draft, "never mind");
  retried.abandon();
  await draft.waitFor({ state: "detached" });
});

test("events from another process appear, and the view stays at the end with few rows", async (t) => {
  const home = newHome(t);
  home.dispatch("chat", [user("first")]);
  const page = await open(t, await home.serve(), "/sessions/chat");
  await sees(feed(page), "first");

  home.dispatch(
    "chat",
    Array.from({ length: 400 }, (_, n) => assistant(`reply ${n}`)),
  );

  await sees(feed(page), "reply 399");
  const box = await feed(page).getByText("reply 399").boundingBox();
  assert.ok(box && box.y > 0 && box.y < 860, "the last reply is in sight");
  assert.equal(await feed(page).locator("[data-row]").count(), 240);
});

test("a question is allowed or denied in the page, and the waiting runtime hears which", async (t) => {
  const home = newHome(t);
  const served = await home.serve();
  const session = await (await runtime(t, home, served)).open("chat");
  const ask = async (id: string, command: string) => {
    const { type, data } = before(id, "bash", { command });
    const { question } = await session.dispatch(type, data);
    assert.ok(question);
    return session.waitForAnswer(question.id);
  };
  const page = await open(t, served, "/questions");
  await sees(page, "Nothing is waiting");

  const first = ask("1", "git push --force origin main");
  await link(page, "Questions 1").waitFor();
  await sees(page, "git push --force origin main");
  await button(page, "Allow").click();
  assert.equal(await first, true);

  await page.goto(`${served.origin}/sessions/chat`);
  const second = ask("2", "rm -rf ~");
  await sees(page.getByRole("region", { name: /^Question/ }), "rm -rf ~");
  await button(page, "Deny").click();
  assert.equal(await second, false);

  await sees(feed(page), /^Allowed by \S+ \(console\)$/);
  await sees(feed(page), /^Denied by \S+ \(console\)$/);
});

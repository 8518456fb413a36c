/** Agents that a release connected are still guarded after an upgrade. `scripts/check-upgrade` runs this. */

import assert from "node:assert/strict";
import { copyFileSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Account, required } from "./account.ts";
import { claudeCode, codex, gemini, setUp } from "./clis.ts";
import { bash, piCommand } from "./pi.ts";

/** `shell` has the agent run those commands in a new session. */
async function checkUpgrade(account: Account, agent: string, shell: (...commands: string[]) => Promise<void>) {
  const { letter, deletion } = account.letters();
  const installed = join(account.home, "installed-hookwell");
  const hookwell = async (...args: string[]) => {
    const { status, stdout, stderr } = await account.run([installed, ...args]);
    assert.equal(status, 0, stdout + stderr);
  };
  const install = (program: string) => {
    rmSync(installed, { force: true });
    copyFileSync(program, installed);
  };
  const isGuarded = async (number: number) => {
    await shell(`echo harmless-$((${number} * 7))`, deletion);
    assert.ok(account.model.heard.includes(`harmless-${number * 7}`), account.model.heard);
    assert.ok(existsSync(letter));
  };

  rmSync(join(account.home, "hookwell"), { recursive: true });
  delete account.env.HOOKWELL_CACHE;
  install(required("HOOKWELL_RELEASED_BIN"));
  await hookwell("init");
  await hookwell("connect", agent);
  await isGuarded(6);

  install(account.binary);
  await isGuarded(7);

  await hookwell("init");
  await hookwell("connect", agent);
  await isGuarded(8);
  await hookwell("doctor");

  await hookwell("verify");
  await hookwell("session", "verify", "--all");
  const sessions = await account.json<{ id: string }[]>("session", "list");
  assert.equal(sessions.length, 3);
  for (const { id } of sessions) {
    const calls = (await account.log(id)).filter(({ type }) => type === "tool.before");
    assert.equal(calls.length, 2);
    assert.match(String(calls[1]?.host?.by), /^hookwell\/command-guard@/);
  }
}

for (const cli of [claudeCode, codex, gemini]) {
  test(`${cli.name} is guarded before an upgrade, after it, and once it is connected again`, async (t) => {
    const { account, prompt } = await setUp(t, cli);
    await checkUpgrade(account, cli.name, (...commands) => prompt(...commands.map((it) => cli.shell(it))));
  });
}

test("Pi is guarded before an upgrade, after it, and once it is connected again", async (t) => {
  const account = await Account.create();
  t.after(() => account.close());
  await checkUpgrade(account, "pi", async (...commands) => {
    account.model.play(...commands.map((it) => bash(it)), { text: "Finished." });
    const ran = await account.run(piCommand(account, "-p", "Tidy up."));
    assert.equal(ran.status, 0, ran.stderr);
  });
});

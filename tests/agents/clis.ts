/** How to start each real command-line agent against the scripted model, with its reporting and updates off. */

import { join } from "node:path";

import { type Account, required } from "./account.ts";
import type { Reply } from "./wire.ts";

export interface Cli {
  /** As `hookwell connect` takes it. */
  name: string;
  /** Writes its settings, and gives the command for one prompt. Left alone, it runs any shell command. */
  prepare(account: Account): (prompt: string) => string[];
  shell(command: string): Reply;
}

const installed = (path: string) => join(required("HOOKWELL_TEST_AGENTS"), path);
const MADE_UP_KEY = "made-up-key";

export const claudeCode: Cli = {
  name: "claude-code",
  prepare(account) {
    Object.assign(account.env, {
      ANTHROPIC_BASE_URL: account.model.url,
      ANTHROPIC_API_KEY: MADE_UP_KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_ERROR_REPORTING: "1",
      DISABLE_TELEMETRY: "1",
    });
    account.write(".claude/settings.json", { permissions: { allow: ["Bash"], additionalDirectories: [account.home] } });
    const program = installed(`@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`);
    return (prompt) => [program, "-p", prompt, "--permission-mode", "default"];
  },
  shell: (command) => ({ call: { tool: "Bash", input: { command } } }),
};

export const codex: Cli = {
  name: "codex",
  prepare(account) {
    account.env.SCRIPTED_KEY = MADE_UP_KEY;
    const config = `
      model = "scripted"
      model_provider = "scripted"
      approval_policy = "never"
      check_for_update_on_startup = false
      analytics.enabled = false
      feedback.enabled = false
      features = { apps = false, plugins = false }
      model_providers.scripted = { name = "scripted", base_url = "${account.model.url}/v1", env_key = "SCRIPTED_KEY" }
    `;
    account.write(".codex/config.toml", config);
    const options = ["--skip-git-repo-check", "--sandbox", "workspace-write", "--add-dir", account.home];
    return (prompt) => [process.execPath, installed("@openai/codex/bin/codex.js"), "exec", ...options, prompt];
  },
  shell: (cmd) => ({ call: { tool: "exec_command", input: { cmd } } }),
};

export const gemini: Cli = {
  name: "gemini",
  prepare(account) {
    Object.assign(account.env, {
      GOOGLE_GEMINI_BASE_URL: account.model.url,
      GEMINI_API_KEY: MADE_UP_KEY,
      GEMINI_CLI_NO_RELAUNCH: "true",
      GEMINI_CLI_TRUST_WORKSPACE: "true",
    });
    account.write(".gemini/settings.json", {
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: "gemini-api-key" } },
      telemetry: { enabled: false },
    });
    const options = ["--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--include-directories", account.home];
    return (prompt) => [process.execPath, installed("@google/gemini-cli/bundle/gemini.js"), ...options, "-p", prompt];
  },
  shell: (command) => ({ call: { tool: "run_shell_command", input: { command } } }),
};

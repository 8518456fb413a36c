/** Real Pi in RPC mode, against the scripted model. */

import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

import { type Account, required, until } from "./account.ts";
import type { Reply } from "./wire.ts";

export type Line = Record<string, unknown>;

export const bash = (command: string, text?: string): Reply => ({ text, call: { tool: "bash", input: { command } } });

/** Writes Pi's settings, and gives the command that starts it. */
export function piCommand(account: Account, ...args: string[]): string[] {
  Object.assign(account.env, { PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0" });
  const provider = { baseUrl: `${account.model.url}/v1`, api: "openai-completions", apiKey: "made-up-key" };
  account.write(".pi/agent/models.json", { providers: { scripted: { ...provider, models: [{ id: "scripted" }] } } });
  account.write(".pi/agent/settings.json", { enableInstallTelemetry: false, compaction: { keepRecentTokens: 1 } });
  const program = join(required("HOOKWELL_TEST_PI"), "dist/bundle/cli.js");
  return [process.execPath, program, "--provider", "scripted", "--model", "scripted", ...args];
}

export class Pi {
  /** All that Pi has written. */
  readonly lines: Line[] = [];
  /** What the person says to a dialog; `undefined` leaves it open. */
  answer: (dialog: Line) => boolean | undefined = () => false;

  readonly #account: Account;
  readonly #child: ChildProcessWithoutNullStreams;
  #stderr = "";
  #requests = 0;

  constructor(account: Account, ...args: string[]) {
    this.#account = account;
    this.#child = account.start(piCommand(account, "--mode", "rpc", ...args));
    this.#child.stderr.on("data", (chunk) => (this.#stderr += String(chunk)));
    let partial = "";
    this.#child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = (partial + chunk).split("\n");
      partial = lines.pop() ?? "";
      for (const line of lines) this.#receive(JSON.parse(line) as Line);
    });
  }

  /** The notices that the person was shown. */
  get notices(): string {
    return this.lines.flatMap((line) => (line.method === "notify" ? [String(line.message)] : [])).join("\n");
  }

  async request<T>(type: string, fields: object = {}): Promise<T> {
    const id = String(++this.#requests);
    this.#send({ id, type, ...fields });
    const response = await this.next((line) => line.type === "response" && line.id === id);
    if (!response.success) throw new Error(`Pi refused ${type}: ${String(response.error)}`);
    return response.data as T;
  }

  /** Sends a prompt, lets the model play `script`, and waits until Pi is idle. */
  async prompt(message: string, ...script: Reply[]): Promise<void> {
    this.#account.model.play(...script);
    const from = this.lines.length;
    await this.request("prompt", { message });
    await this.next((line) => line.type === "agent_settled", from);
  }

  async sessionId(): Promise<string> {
    return (await this.request<{ sessionId: string }>("get_state")).sessionId;
  }

  async quit(): Promise<void> {
    const exited = once(this.#child, "close");
    this.#child.stdin.end();
    await exited;
  }

  async next(matches: (line: Line) => boolean, from = 0): Promise<Line> {
    const found = () => this.lines.slice(from).find(matches);
    await until("Pi answers", () => {
      const failure = this.lines.find((line) => line.type === "extension_error");
      if (failure) throw new Error(`an extension failed: ${JSON.stringify(failure)}`);
      if (this.#child.exitCode !== null && !found()) throw new Error(`Pi exited: ${this.#stderr}`);
      return found() !== undefined;
    });
    return found() ?? {};
  }

  #receive(line: Line): void {
    this.lines.push(line);
    const confirmed = line.method === "confirm" ? this.answer(line) : undefined;
    if (confirmed !== undefined) this.#send({ type: "extension_ui_response", id: line.id, confirmed });
  }

  #send(line: Line): void {
    this.#child.stdin.write(`${JSON.stringify(line)}\n`);
  }
}

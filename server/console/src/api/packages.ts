// What the server says of packages and prompts.

import type { Decision } from "hookwell";

export type Trust = "untrusted" | "verified" | "trusted";

export interface Source {
  location?: string;
  url?: string;
  commit?: string;
  path?: string;
}

export interface Listed {
  name: string;
  kind: "extension" | "skill" | "prompt";
  active: string | null;
  latest: string;
  trust: Trust;
  revoked: boolean;
  description: string;
}

export interface Version {
  version: string;
  digest: string;
  active: boolean;
  trust: Trust;
  signers: { key: string; level: Trust; revoked: boolean }[];
  bundled: boolean;
  approved: Trust | null;
  source: Source;
  published: string;
  published_by: string;
  held: boolean;
  revoked: boolean;
  revoked_why: string | null;
  collected: boolean;
  capabilities: string[];
  dependencies: Record<string, string>;
  problem: string | null;
}

export interface Hook {
  events: string[];
  role: string;
  on_failure?: string;
  classes?: string[];
}

export interface Tool {
  name: string;
  description: string;
}

export interface Package extends Listed {
  generation: number;
  previous: string | null;
  granted: string[];
  effective: string[];
  hooks: Hook[];
  tools: Tool[];
  dependents: string[];
  /** Lowest first. */
  versions: Version[];
}

export interface SetChange<T> {
  added: T[];
  removed: T[];
}

export interface Diff {
  capabilities: SetChange<string>;
  hooks: SetChange<Hook>;
  tools: SetChange<Tool>;
  fields: { field: string; from: unknown; to: unknown }[];
  files: { path: string; status: string; text: string | null }[];
}

export interface Effect {
  action: string;
  package?: string;
  from?: string;
  to?: string;
  detail?: string;
}

export interface Report {
  generation: number;
  effects: Effect[];
  warnings: string[];
}

export interface HistoryEntry {
  generation: number;
  time: string;
  who: string;
  why: string;
  effects: Effect[];
}

export interface Stats {
  extension: string;
  calls: number;
  decisions: Partial<Record<Decision, number>>;
  failures: Record<string, number>;
  fuel: { p50: number; p99: number };
  micros: { p50: number; p99: number };
}

export interface Usage {
  session: string;
  events: number;
  first_seq: number;
}

export interface Replay {
  session: string;
  events: number;
  changed: { seq: number; was: Decision; now: Decision; reason: string | null; excerpt: string }[];
  failures: { seq: number; kind: string; message: string }[];
  unreplayable: { seq: number; reason: string }[];
}

export interface Finding {
  severity: "error" | "warning" | "review";
  file: string;
  line: number | null;
  message: string;
}

export type Files = Record<string, string>;

export interface Schema {
  type?: string;
  description?: string;
  default?: unknown;
  required?: string[];
  properties?: Record<string, Schema>;
}

export interface Preview {
  package: string;
  schema: Schema | null;
  messages: { role: string; content: string }[];
  problem: string | null;
}

export interface TestReport {
  package: string;
  ok: boolean;
  passed: number;
  total: number;
  threshold: number;
  unrecorded: number;
  cases: {
    name: string;
    passed: boolean;
    vars: unknown;
    failures: { check: string; expected: unknown; actual: unknown }[];
  }[];
  dependents: TestReport[];
}

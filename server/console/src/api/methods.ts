// Every JSON-RPC method that the page calls, with its params and its result.

import type { LogEvent } from "hookwell";
import type * as P from "./packages.ts";
import type * as S from "./sessions.ts";

type Session<More = unknown> = { sessionId: string } & More;
type Package<More = unknown> = { package: string } & More;
type Nothing = Record<string, never>;

export interface Change {
  why?: string;
  expectedGeneration?: number;
  dryRun?: boolean;
}

export interface Changes {
  "package/enable": Package<{ grant: boolean }>;
  "package/disable": Package;
  "package/rollback": Package<{ to?: string; from?: string }>;
  "package/revoke": Package;
  "package/approve": Package;
  "package/grant": Package<{ capability: string }>;
  "package/ungrant": Package<{ capability: string }>;
  "prompt/publish": { files: P.Files; version: string };
}

type Methods = { [M in keyof Changes]: [Changes[M] & Change, P.Report] } & {
  "session/list": [
    { query: string; offset: number; limit: number },
    { sessions: S.Summary[]; total: number },
  ];
  "session/verify": [Session, S.Verification];
  "session/page": [S.PageParams, S.Page];
  "session/graph": [Session, S.Graph];
  "session/parting": [Session<{ left: string; right: string }>, S.Parting];
  "session/events": [Session<{ afterSeq: number; limit: number }>, { events: LogEvent[] }];
  "session/messages": [
    Session<{ seq: number; offset: number; limit: number }>,
    { messages: S.Message[]; total: number; tokens: number | null },
  ];
  "session/value": [
    Session<{ seq: number; message?: number; pointer?: string; offset: number }>,
    { text: string; next: number | null; total: number },
  ];
  "session/export": [Session<{ format: string }>, { text: string }];
  "session/erase": [Session<{ dryRun?: boolean }>, { erased: string[]; forks: string[] }];
  "session/fork": [Session<{ newSessionId: string; atSeq: number }>, Session];
  "session/replay": [
    { sessionId?: string; with: string[] },
    { replays: P.Replay[]; skipped?: { sessionId: string }[] },
  ];
  "branch/create": [Session<{ name: string; atSeq: number; switch: boolean }>, Session];
  "question/list": [Partial<Session>, { questions: S.Question[] }];
  "question/answer": [Session<{ questionId: string; allow: boolean }>, { seq: number }];
  "package/list": [Nothing, { generation: number; packages: P.Listed[] }];
  "package/show": [Package, P.Package];
  "package/file": [Package<{ path: string }>, { text: string }];
  "package/review": [Package, { findings: P.Finding[] }];
  "package/diff": [Package<{ from: string; to: string }>, P.Diff];
  "package/history": [{ package?: string; limit: number }, { history: P.HistoryEntry[] }];
  "package/uses": [Package, { uses: P.Usage[] }];
  "package/stats": [Partial<Package>, { stats: P.Stats[] }];
  "prompt/source": [Partial<Package>, { files: P.Files; omitted: string[] }];
  "prompt/preview": [{ files: P.Files; variables: Record<string, string> }, P.Preview];
  "prompt/test": [{ files: P.Files }, P.TestReport];
  "prompt/record": [{ files: P.Files }, { files: P.Files; problem: string | null }];
};

export type Method = keyof Methods;
export type Params<M extends Method> = Methods[M][0];
export type Result<M extends Method> = Methods[M][1];

// What a view shows in place of its content: loading, empty, failed.

import type { ComponentChildren } from "preact";
import type { Query } from "../api/hooks.ts";
import { sentence, visible } from "../format.ts";
import { Icon, type IconName } from "./icon.tsx";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

export function Loading({ what }: { what: string }) {
  return (
    <div class="loading" role="status">
      <span class="spinner" /> Loading {what}…
    </div>
  );
}

interface EmptyProps {
  icon: IconName;
  title: string;
  /** What to run to change that. */
  command?: string;
  children?: ComponentChildren;
}

export function Empty({ icon, title, command, children }: EmptyProps) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      <p>{children}</p>
      {command && <code class="command">{command}</code>}
    </div>
  );
}

interface NoticeProps {
  tone: Tone;
  title: ComponentChildren;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Notice({ tone, title, action, children }: NoticeProps) {
  const icon = tone === "good" ? "check" : tone === "bad" || tone === "warn" ? "alert" : "info";
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={icon} />
      <div class="grow">
        <strong>{title}</strong>
        {children && <div class="notice-body">{children}</div>}
      </div>
      {action}
    </div>
  );
}

/** Hookwell's errors say what failed on their first line, then the cause and the fix. */
export function Failure({ error, retry }: { error: Error; retry?: () => void }) {
  const [first = "", ...rest] = visible(error.message).split("\n");
  // A message may begin with a package's or a file's name, whose case matters.
  const title = /^[a-z]+[ :]/.test(first) ? sentence(first) : first;
  return (
    <Notice tone="bad" title={title} action={retry && <button onClick={retry}>Try again</button>}>
      {rest.map((line) => line.trim()).join("\n")}
    </Notice>
  );
}

interface AwaitProps<T> {
  query: Query<T>;
  what: string;
  children: (data: T) => ComponentChildren;
}

export function Await<T>({ query, what, children }: AwaitProps<T>) {
  if (query.error) return <Failure error={query.error} retry={query.reload} />;
  return <>{query.data === undefined ? <Loading what={what} /> : children(query.data)}</>;
}

// The address bar is the page's state: every view, tab and selection has a URL.

import { Store, useStore } from "./store.ts";

export interface Route {
  segments: string[];
  query: URLSearchParams;
}

type Query = Record<string, string | number | null | undefined>;

// Browsers resolve "." and ".." in a path even when escaped, and both are legal session ids.
const encode = (segment: string) =>
  (/^(\.+$|~)/.test(segment) ? "~" : "") + encodeURIComponent(segment);

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment.replace(/^~/, ""));
  } catch {
    return segment;
  }
}

const current = (): Route => ({
  segments: location.pathname.split("/").filter(Boolean).map(decode),
  query: new URLSearchParams(location.search),
});

export const route = new Store(current());
export const useRoute = () => useStore(route);

export function href(segments: string[], query: Query = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value != null && value !== "") search.set(name, String(value));
  }
  return `/${segments.map(encode).join("/")}${search.size > 0 ? `?${search.toString()}` : ""}`;
}

export const sessionHref = (id: string, tab?: string, query?: Query) =>
  href(["sessions", id, ...(tab ? [tab] : [])], query);

export const packageHref = (name: string, tab?: string, query?: Query) =>
  href(["packages", ...name.split("/"), ...(tab ? [tab] : [])], query);

export const promptHref = (name: string, query?: Query) =>
  href(["prompts", ...name.split("/")], query);

export function navigate(url: string, { replace = false } = {}): void {
  if (replace) history.replaceState(null, "", url);
  else history.pushState(null, "", url);
  route.set(current());
}

/** Changes some of the query, without adding to the browser's history. */
export function setQuery(changes: Query): void {
  const { segments, query } = route.value;
  navigate(href(segments, { ...Object.fromEntries(query), ...changes }), { replace: true });
}

/** A query parameter that holds a whole number. */
export function numberIn(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name) ?? "";
  return /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}

/** Makes plain links within the console change the view without a reload. */
export function followLinks(): void {
  addEventListener("popstate", () => route.set(current()));
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    const modified = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
    if (!link || modified || event.defaultPrevented || link.target || link.hash) return;
    if (link.protocol !== location.protocol || link.host !== location.host) return;
    event.preventDefault();
    navigate(link.href, { replace: link.href === location.href });
  });
}

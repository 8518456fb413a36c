import { Store, saved } from "../store.ts";

const THEMES = ["system", "light", "dark"] as const;

export const theme = new Store(THEMES.find((name) => name === saved.get("theme")) ?? "system");

export function applyTheme(): void {
  document.documentElement.dataset.theme = theme.value;
}

export function nextTheme(): void {
  theme.set(THEMES[THEMES.indexOf(theme.value) + 1] ?? "system");
  saved.set("theme", theme.value);
  applyTheme();
}

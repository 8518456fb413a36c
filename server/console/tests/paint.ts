// The browser's half of `cargo bench console`. Reads a console's links, and prints what it measured.

import { readFileSync } from "node:fs";
import { browser, closeBrowser, feed, sees } from "./support/browser.ts";

const RUNS = 7;

const { url } = JSON.parse(readFileSync(0, "utf8")) as { url: string };
const page = await (await browser()).newPage({ viewport: { width: 1360, height: 860 } });

await page.goto(url);
await sees(page, "Look into failure");
const bytes = await page.evaluate(() =>
  (performance.getEntries() as PerformanceResourceTiming[]).reduce(
    (sum, { encodedBodySize }) => sum + (encodedBodySize || 0),
    0,
  ),
);

// The time, from the start of navigation, of the frame after the first rows are in the page.
await page.addInitScript(() => {
  new MutationObserver((_, observer) => {
    if (!document.querySelector(".feed [data-row]")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => performance.mark("painted")));
  }).observe(document, { childList: true, subtree: true });
});

async function load(path: string) {
  await page.goto(new URL(`/sessions/${path}`, url).href);
  await page.locator(".tree").waitFor();
  await sees(page, "Sealed");
  while (!(await page.evaluate(() => performance.getEntriesByName("painted").length)));
  return page.evaluate(() => ({
    painted: performance.getEntriesByName("painted")[0]?.startTime,
    complete: performance.now(),
  }));
}

const runs: Record<string, object[]> = { short: [], middle: [], long: [] };
for (let run = 0; run < RUNS; run++) {
  runs.short?.push(await load("short"));
  runs.middle?.push(await load("long?at=50000"));
  runs.long?.push(await load("long"));
}

let rows = 0;
for (let turn = 0; turn < 20; turn++) {
  const shown = feed(page).locator("[data-row]");
  const first = (await shown.first().getAttribute("data-row")) ?? "";
  await feed(page).evaluate((pane) => pane.scrollTo(0, 0));
  await page.locator(`.feed [data-row]:first-child:not([data-row="${first}"])`).waitFor();
  rows = Math.max(rows, await shown.count());
}

await closeBrowser();
console.log(JSON.stringify({ ...runs, rows, bytes }));

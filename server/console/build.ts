// Builds the page into the server crate, which embeds it. `--check` fails if that copy is stale.

import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const here = import.meta.dirname;
const assets = join(here, "../src/console/assets");
const read = (...path: string[]) => readFileSync(join(...path), "utf8");

const { outputFiles, metafile } = await build({
  absWorkingDir: here,
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/styles/index.css", out: "app" },
  ],
  outdir: assets,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox120", "safari17.5"],
  banner: { js: "/* Built from server/console. Licences: /assets/licences.txt */" },
  legalComments: "none",
  metafile: true,
  write: false,
});

/** The licence of every package that has code in the bundle. */
function licences(): string {
  const folders = Object.keys(metafile.inputs).flatMap(
    (input) => /^node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? [],
  );
  const notices = [...new Set(folders)].sort().map((folder) => {
    const manifest = read(here, folder, "package.json");
    const { name, version } = JSON.parse(manifest) as { name: string; version: string };
    const file = readdirSync(join(here, folder)).find((file) => /^licen[cs]e/i.test(file));
    if (!file) throw new Error(`${name} has no licence file`);
    return `==== ${name} ${version} ====\n\n${read(here, folder, file).trim()}\n`;
  });
  return ["Hookwell's console includes the following software.\n", ...notices].join("\n");
}

const built = new Map([
  ...outputFiles.map((file) => [basename(file.path), file.text] as const),
  ["index.html", read(here, "src/index.html")],
  ["icon.svg", read(here, "src/icon.svg")],
  ["licences.txt", licences()],
]);

if (process.argv.includes("--check")) {
  const stored = readdirSync(assets);
  const stale = [...new Set([...built.keys(), ...stored])].filter(
    (name) => !stored.includes(name) || read(assets, name) !== built.get(name),
  );
  if (stale.length > 0) {
    console.error(`error: the console's built assets are stale: ${stale.join(", ")}`);
    console.error("  to rebuild them: npm --prefix server/console run build");
    process.exit(1);
  }
} else {
  mkdirSync(assets, { recursive: true });
  for (const [name, text] of built) writeFileSync(join(assets, name), text);
}

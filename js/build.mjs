// Builds the one bundle that the Python package ships.
// With --check it compares instead, and with --watch it builds again whenever a source changes.
import { readFileSync, watch, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const BUNDLE = "../src/tokview/widgets/static/widget.js";
// Every widget sends the bundle, compressed and in base64, before its first rows.
const MOST_BYTES = 80_000;

async function text(options) {
  const result = await build({ bundle: true, minify: true, write: false, ...options });
  return result.outputFiles[0].text;
}

async function makeBundle() {
  const css = await text({ entryPoints: ["src/styles/index.css"], target: "chrome111" });
  const bundle = await text({
    entryPoints: ["src/index.tsx"],
    format: "esm",
    target: "es2022",
    define: { STYLES: JSON.stringify(css) },
    banner: {
      js: "// Generated from js/src by `make bundle`. Do not edit.\n// Includes Preact and Preact Signals: MIT licence, (c) Jason Miller and the Preact team.",
    },
  });

  const size = gzipSync(bundle).toString("base64").length;
  if (size > MOST_BYTES)
    throw new Error(`The bundle is sent as ${size} bytes; the limit is ${MOST_BYTES}.`);
  if (!process.argv.includes("--check")) writeFileSync(BUNDLE, bundle);
  else if (readFileSync(BUNDLE, "utf8") !== bundle)
    throw new Error("Stale bundle: run `make bundle`.");
  console.log(`widget.js: ${size} bytes as it is sent`);
}

await makeBundle();
if (process.argv.includes("--watch")) {
  watch("src", { recursive: true }, () =>
    makeBundle().catch(({ message }) => console.error(message)),
  );
}

// Builds the two bundles that the Python package ships: what the first rows need, and the panels.
// With --check it compares instead, and with --watch it builds again whenever a source changes.
import { readFileSync, watch, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { build } from "esbuild";

const FOLDER = "../src/tokview/widgets/static";
const FIRST = "src/index.tsx";
const PANELS = "src/panels/later.ts";
// anywidget sends the first bundle with every widget, before its first rows.
const MOST_FIRST_BYTES = 90_000;
// Chromium then compiles all functions while it loads the bundle, and not one by one as it draws.
const COMPILE_AT_ONCE = "//# allFunctionsCalledOnLoad\n";
const HEADING = "// Generated from js/src by `make bundle`. Do not edit.\n";
const LICENCE =
  "// Includes Preact and Preact Signals: MIT licence, (c) Jason Miller and the Preact team.";

function bundle(entry, options) {
  const usual = { bundle: true, minify: true, write: false, metafile: true, target: "es2022" };
  return build({ entryPoints: [entry], ...usual, ...options });
}

/** Builds the first bundle. Its module "shared" holds these of its modules, by their index. */
function buildFirst(css, shared) {
  const imports = shared.map((path, at) => `import * as m${at} from "./${path}";`);
  const contents = `${imports.join("")} export default [${shared.map((_, at) => `m${at}`)}];`;
  function setup(builder) {
    builder.onResolve({ filter: /^shared$/ }, () => ({ path: "shared", namespace: "made" }));
    builder.onLoad({ filter: /./, namespace: "made" }, () => ({ contents, resolveDir: "." }));
  }
  return bundle(FIRST, {
    format: "esm",
    define: { STYLES: JSON.stringify(css) },
    banner: { js: COMPILE_AT_ONCE + HEADING + LICENCE },
    plugins: [{ name: "shared", setup }],
  });
}

/** Builds the panels as a function, which asks its argument for each module of the first bundle. */
async function buildPanels(inFirst) {
  const { inputs } = (await bundle(PANELS, { format: "esm", external: ["shared"] })).metafile;
  const own = Object.entries(inputs).filter(([path]) => !(path in inFirst));
  const imported = own.flatMap(([, { imports }]) => imports.map(({ path }) => path));
  const shared = [...new Set(imported.filter((path) => path in inFirst))].sort();
  function setup(builder) {
    builder.onResolve({ filter: /./ }, ({ importer, path }) => {
      const found = inputs[relative(".", importer)]?.imports.find((one) => one.original === path);
      const index = shared.indexOf(found?.path);
      return index < 0 ? null : { path: `${index}`, external: true };
    });
  }
  const built = await bundle(PANELS, {
    format: "cjs",
    banner: { js: `${HEADING}export default (require) => { const module = {};` },
    footer: { js: "return module.exports; };" },
    plugins: [{ name: "shared", setup }],
  });
  return { text: built.outputFiles[0].text, shared };
}

async function makeBundles() {
  const css = (await bundle("src/styles/index.css", { target: "chrome111" })).outputFiles[0].text;
  const panels = await buildPanels((await buildFirst(css, [])).metafile.inputs);
  const first = (await buildFirst(css, panels.shared)).outputFiles[0].text;
  const size = Buffer.byteLength(first);
  if (size > MOST_FIRST_BYTES)
    throw new Error(`The first bundle is ${size} bytes; the limit is ${MOST_FIRST_BYTES}.`);
  for (const [name, text] of Object.entries({ "widget.js": first, "panels.js": panels.text })) {
    const path = `${FOLDER}/${name}`;
    if (!process.argv.includes("--check")) writeFileSync(path, text);
    else if (readFileSync(path, "utf8") !== text)
      throw new Error("Stale bundle: run `make bundle`.");
    console.log(`${name}: ${Buffer.byteLength(text)} bytes`);
  }
}

await makeBundles();
if (process.argv.includes("--watch")) {
  watch("src", { recursive: true }, () =>
    makeBundles().catch(({ message }) => console.error(message)),
  );
}

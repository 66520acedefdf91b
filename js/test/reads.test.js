import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { Asker } from "../src/protocol/asker";
import { PAGE_ROWS } from "../src/protocol/generated";
import { useRead } from "../src/protocol/useRead";
import { usePages } from "../src/table/usePages";
import { mount, settle } from "./support";

const useDetail = (id) => useRead("token_detail", id === null ? null : { id });
const useTable = (text, { client }) =>
  usePages(text, (start) => client.request("vocab_page", { text, start }));
const page = (name) => ({ result: { total: 10_000, rows: Array(PAGE_ROWS).fill(name) } });

test("work that gave up is asked for again when its key comes back", async () => {
  const outcomes = [];
  let tries = 0;
  async function send(isWanted) {
    tries += 1;
    if (tries > 1) return "whole";
    asker.key = "b";
    equal(isWanted(), false);
    asker.key = "a";
    return "half";
  }
  const question = { send, settle: ({ data }) => outcomes.push(data) };
  const asker = new Asker(() => (outcomes.length ? null : question));
  asker.key = "a";
  await asker.run();
  deepEqual(outcomes, ["whole"]);
});

test("one read is in flight, and only the newest question follows it", async (context) => {
  const hook = await mount(context, useDetail, 1);
  await hook.show(2);
  await hook.show(3);
  deepEqual(hook.kernel.asked, [{ id: 1 }]);
  await hook.kernel.reply({ result: "one" });
  deepEqual([hook.value.data, hook.value.stale], [null, true]);
  deepEqual(hook.kernel.asked, [{ id: 3 }]);
  await hook.kernel.reply({ result: "three" });
  deepEqual([hook.value.data, hook.value.stale, hook.kernel.asked], ["three", false, []]);
});

test("after an edit the old answer stays, as stale, until the new one comes", async (context) => {
  const hook = await mount(context, useDetail, 1);
  await hook.kernel.reply({ result: "before" });
  await hook.kernel.edit();
  deepEqual([hook.value.data, hook.value.stale], ["before", true]);
  await hook.kernel.reply({ result: "after" });
  deepEqual([hook.value.data, hook.value.revision], ["after", 1]);
});

test("an outdated failure is dropped, and a current one is not retried", async (context) => {
  const hook = await mount(context, useDetail, 1);
  await hook.show(2);
  await hook.kernel.refuse("No token 1.");
  equal(hook.value.error, null);
  await hook.kernel.refuse("No token 2.");
  await hook.show(2);
  deepEqual([hook.value.error.message, hook.kernel.asked], ["No token 2.", []]);
});

test("null params and a hidden tab ask nothing", async (context) => {
  const hook = await mount(context, useDetail, null);
  await hook.show(1, { active: false });
  deepEqual(hook.kernel.asked, []);
  await hook.show(1);
  await hook.kernel.reply({ result: "one" });
  await hook.show(null);
  deepEqual([hook.value.data, hook.value.stale], [null, false]);
});

test("a delay waits for a pause, also after a reply", async (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const hook = await mount(context, (id) => useRead("token_detail", { id }, { delay: 100 }), 1);
  context.mock.timers.tick(99);
  await hook.show(2);
  context.mock.timers.tick(100);
  deepEqual(hook.kernel.asked, [{ id: 2 }]);
  await hook.show(3);
  await hook.kernel.reply({ result: "two" });
  deepEqual(hook.kernel.asked, []);
  context.mock.timers.tick(100);
  deepEqual(hook.kernel.asked, [{ id: 3 }]);
});

test("pages in view are fetched one at a time, and only once", async (context) => {
  const hook = await mount(context, useTable, "a");
  await hook.kernel.reply(page("first"));
  hook.value.need(5 * PAGE_ROWS + 20, 6 * PAGE_ROWS + 5);
  deepEqual(hook.kernel.asked, [{ text: "a", start: 5 * PAGE_ROWS }]);
  await hook.kernel.reply(page("sixth"));
  await hook.kernel.reply(page("seventh"));
  hook.value.need(0, 10);
  await settle();
  deepEqual(hook.kernel.asked, []);
  deepEqual([hook.value.at(0), hook.value.at(6 * PAGE_ROWS)], ["first", "seventh"]);
});

test("old rows stay until a page of the newest query comes", async (context) => {
  const hook = await mount(context, useTable, "a");
  await hook.kernel.reply(page("a"));
  await hook.show("ab");
  await hook.show("abc");
  await hook.kernel.reply(page("ab"));
  deepEqual([hook.value.at(0), hook.value.query, hook.value.stale], ["a", "a", true]);
  await hook.kernel.reply(page("abc"));
  deepEqual([hook.value.at(0), hook.value.query, hook.value.stale], ["abc", "abc", false]);
});

test("a query that failed is asked for again only after a change", async (context) => {
  const hook = await mount(context, useTable, "(");
  await hook.kernel.refuse("Not a regex.");
  deepEqual([hook.value.error.message, hook.kernel.asked], ["Not a regex.", []]);
  await hook.show("()");
  deepEqual([hook.value.error, hook.kernel.asked], [null, [{ text: "()", start: 0 }]]);
});

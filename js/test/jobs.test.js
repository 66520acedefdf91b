import { deepEqual, equal, match } from "node:assert/strict";
import { test } from "node:test";
import { useAction } from "../src/protocol/useAction";
import { useJob } from "../src/protocol/useJob";
import { mount, settle } from "./support";

const usePreview = (size) => useJob("corpus_preview", { size }, "");
const polls = ({ waiting }) => waiting.map(({ poll, stop }) => ({ poll, stop }));
const methods = ({ waiting }) => waiting.map(({ method }) => method ?? "poll");

test("a job is polled by its number, and shows its result so far", async (context) => {
  const hook = await mount(context, usePreview, 1);
  equal(hook.value.work.stage, "Starting");
  await hook.kernel.work({ partial: "half" });
  deepEqual([hook.value.work.stage, hook.value.data, hook.value.fresh], ["Working", "half", null]);
  deepEqual(polls(hook.kernel), [{ poll: 7, stop: false }]);
  await hook.kernel.reply({ result: "whole" });
  deepEqual([hook.value.work, hook.value.fresh, hook.kernel.waiting], [null, "whole", []]);
});

test("Stop counts before the job has a number, but not for the next try", async (context) => {
  const hook = await mount(context, usePreview, 1);
  hook.value.stop();
  await hook.kernel.work();
  deepEqual(polls(hook.kernel), [{ poll: 7, stop: true }]);
  await hook.kernel.refuse("Stopped.");
  equal(hook.value.error.message, "Stopped.");
  hook.value.retry();
  await settle();
  deepEqual([hook.value.error, hook.kernel.asked], [null, [{ size: 1 }]]);
  await hook.kernel.work();
  deepEqual(polls(hook.kernel), [{ poll: 7, stop: false }]);
});

test("a job is left when its question changes or its panel goes", async (context) => {
  const hook = await mount(context, usePreview, 1);
  await hook.show(2);
  await hook.kernel.work({ partial: "for 1" });
  deepEqual([hook.value.data, hook.value.error, hook.kernel.asked], [null, null, [{ size: 2 }]]);
  await hook.unmount();
  await hook.kernel.work();
  deepEqual(hook.kernel.waiting, []);
});

test("a long write is sent once, and later clicks follow it in order", async (context) => {
  const hook = await mount(context, useAction);
  const answers = [];
  const save = () => hook.value.run("save", { path: "a" }, (...answer) => answers.push(answer));
  save();
  await hook.kernel.work({ is_write: true });
  save(); // A double click.
  hook.value.run("undo", {});
  hook.value.run("redo", {});
  await hook.kernel.work({ is_write: true });
  deepEqual([methods(hook.kernel), hook.value.work.stage], [["poll"], "Working"]);
  await hook.kernel.reply({ result: "saved", revision: 1 });
  deepEqual([methods(hook.kernel), answers], [["undo", "redo"], [["saved", 1]]]);
});

test("a write that was stopped too late still gives its result", async (context) => {
  const hook = await mount(context, useAction);
  const answers = [];
  hook.value.run("save", { path: "a" }, (result) => answers.push(result));
  hook.value.stop();
  await hook.kernel.work({ is_write: true });
  deepEqual(polls(hook.kernel), [{ poll: 7, stop: true }]);
  await hook.kernel.reply({ result: "saved", revision: 0 });
  deepEqual([answers, hook.value.error, hook.value.work], [["saved"], null, null]);
});

test("when the kernel goes, a write and what it held back fail, unsent", async (context) => {
  const hook = await mount(context, useAction);
  const saving = hook.value.run("save", { path: "a" });
  await hook.kernel.work({ is_write: true });
  const undoing = hook.value.run("undo", {});
  await hook.kernel.emit("comm_live_update");
  match((await saving).message, /kernel is gone/);
  match((await undoing).message, /kernel is gone/);
  deepEqual(methods(hook.kernel), ["poll"]);
});

test("a failure goes to the widget only if its control has left", async (context) => {
  const hook = await mount(context, useAction);
  hook.value.run("save", { path: "a" });
  await hook.kernel.refuse("No such folder.");
  equal(hook.host.lateFailure.value, null);
  hook.value.run("save", { path: "b" });
  await hook.unmount();
  await hook.kernel.refuse("The disk is full.");
  equal(hook.host.lateFailure.value, "The disk is full.");
});

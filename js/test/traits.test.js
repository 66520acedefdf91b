import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import { Traits } from "../src/host/model";
import { Kernel } from "./support";

test("a choice that is not sent yet outlasts an older one of another display", (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const kernel = new Kernel();
  kernel.set("row", 0);
  const row = new Traits(kernel).shared("row", 0);
  row.value = 2;
  kernel.set("row", 1);
  context.mock.timers.runAll();
  deepEqual([row.value, kernel.get("row")], [2, 2]);
  kernel.set("row", 3);
  deepEqual(row.value, 3);
});

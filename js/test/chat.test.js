import assert from "node:assert/strict";
import { test } from "node:test";
import { parseMessages, withMessage } from "../src/panels/playground/chat";
import { asJson } from "../src/panels/playground/rawJson";

const ARGUMENTS = '{"b": 20.0, "2": 12345678901234567890, "1": "a, [b]: \\"c\\" {"}';
const CHAT = `[{"role": "assistant", "content": null, "weight": 1.0,
  "tool_calls": [{"id": "a", "function": {"name": "f", "arguments": ${ARGUMENTS}}}]}]`;

test("an edit in the form leaves all other JSON as it was typed", () => {
  const written = asJson(withMessage(parseMessages(CHAT), 1));
  assert.ok(written.includes(ARGUMENTS));
  assert.ok(written.includes('"weight": 1.0'));
  assert.deepEqual(JSON.parse(written), [...JSON.parse(CHAT), { role: "user", content: "" }]);
});

test("what the form cannot show is refused", () => {
  const chats = ['{"messages": []}', '[{"role": "user", "content": []}]', "[1]", "[{", "[{}]"];
  for (const chat of chats) assert.equal(parseMessages(chat), null);
  assert.deepEqual(parseMessages(" [ ] "), []);
});

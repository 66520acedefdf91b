// A kernel that a test answers by hand, and a way to run a hook without a browser.
import { h, options, render } from "preact";
import { ActiveContext, createHost, HostContext } from "../src/host/context";

// Preact would wait for a frame before it runs an effect.
options.requestAnimationFrame = setImmediate;

/** Lets promises settle and components draw. */
export async function settle() {
  for (let turn = 0; turn < 3; turn++) await new Promise(setImmediate);
}

/** Stands in for anywidget's model. */
export class Kernel {
  /** The messages that have not been answered, the oldest first. */
  waiting = [];
  traits = { _kind: "TokenizerView", _summary: { revision: 0, others: [], corpus: 0, size: 1 } };
  listeners = new Map();

  get(name) {
    return this.traits[name];
  }
  set(name, value) {
    this.traits[name] = value;
    this.emit(`change:${name}`);
  }
  save_changes() {}
  send(message) {
    this.waiting.push(message);
  }
  on(event, callback) {
    this.listeners.set(event, callback);
  }
  off(event) {
    this.listeners.delete(event);
  }

  emit(event, message) {
    this.listeners.get(event)?.(message);
    return settle();
  }
  /** Answers the oldest message. */
  reply(fields) {
    return this.emit("msg:custom", { id: this.waiting.shift().id, ...fields });
  }
  refuse(message) {
    return this.reply({ error: { message, remedy: null } });
  }
  /** Answers that job 7 is still running. */
  work(fields = {}) {
    const work = { job: 7, is_write: false, stage: "Working", done: 1, total: 2, partial: null };
    return this.reply({ work: { ...work, ...fields } });
  }
  /** Edits the tokenizer, as another cell would. */
  edit() {
    const summary = this.traits._summary;
    this.traits._summary = { ...summary, revision: summary.revision + 1 };
    return this.emit("change:_summary");
  }
  /** The params of the requests that are waiting. */
  get asked() {
    return this.waiting.map((message) => message.params);
  }
}

/** Draws a component that only calls `useHook(input)`. The result's `value` is what that gave. */
export async function mount(context, useHook, firstInput) {
  const kernel = new Kernel();
  const host = createHost(kernel);
  const root = {}; // Nothing is drawn, so this need not be an element.
  function Probe({ input }) {
    hook.value = useHook(input, host);
    return null;
  }
  const hook = {
    kernel,
    host,
    show(input, { active = true } = {}) {
      const tab = h(ActiveContext.Provider, { value: active }, h(Probe, { input }));
      render(h(HostContext.Provider, { value: host }, tab), root);
      return settle();
    },
    unmount() {
      render(null, root);
      return settle();
    },
  };
  context.after(async () => {
    await hook.unmount();
    host.dispose();
  });
  await hook.show(firstInput);
  return hook;
}

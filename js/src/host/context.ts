import { computed, type ReadonlySignal, type Signal, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { Client, refusal } from "../protocol/client";
import { type Filter, MAX_QUERY_CHARS, type Summary, type VocabPage } from "../protocol/generated";
import { type Model, Traits } from "./model";

export type Tab = "Vocabulary" | "Special tokens" | "Playground" | "Corpus" | "Checks" | "Changes";
/** A new object each time, so that asking for the same token again is still a change. */
export type Target = { id: number } | null;
export type Search = Omit<Filter, "text">;

/** What was typed into the Chat mode. */
export interface Chat {
  messages?: string;
  tools?: string;
  /** `base` is the template as it was when the draft began. */
  draft?: { name: string; text: string; base: string } | null;
}

/** What the kernel adds to the summary for one widget. */
interface WidgetFacts {
  /** The revisions of the tokenizers that it is compared with. */
  others: number[];
  /** 0 without a corpus. It grows whenever a corpus or another text is chosen. */
  corpus: number;
  /** How often a cell has changed the weights since the model was first run. */
  trainings: number;
}

function chooseFirstTab({ size, corpus }: Summary & WidgetFacts): Tab {
  if (corpus) return "Corpus";
  return size ? "Vocabulary" : "Special tokens";
}

/** Makes the state that all panels of one display share. */
export function createHost(model: Model) {
  const traits = new Traits(model);
  const summary = traits.read("_summary", {}) as ReadonlySignal<Summary & WidgetFacts>;
  const client = new Client(model, () => summary.peek().revision);
  const tab = signal(chooseFirstTab(summary.peek()));
  const targets = { Vocabulary: signal<Target>(null), "Special tokens": signal<Target>(null) };
  const text = traits.shared("text", "", (value) => !refusal(value));
  const selected = traits.shared<number[]>("selected_ids", []);
  const typed = traits.shared<Record<string, string>>("_typed", {}, (value) => !refusal(value));
  /** Each display has its own, and starts with what was typed last. */
  function box(name: string): Signal<string> {
    const content = signal(typed.peek()[name] ?? "");
    content.subscribe((value) => {
      if (value !== (typed.peek()[name] ?? "")) typed.value = { ...typed.peek(), [name]: value };
    });
    return content;
  }
  const kind = model.get("_kind") as string;
  return {
    kind,
    panelsSource: model.get("_panels") as string,
    client,
    summary,
    /** Changes whenever an answer from the kernel may have. */
    epoch: computed(() => [summary.value.revision, ...summary.value.others].join()),
    /** Changes whenever an answer from the model may have. */
    modelEpoch: computed(() => `${summary.value.revision} ${summary.value.trainings}`),
    showsLoss: signal(false),
    /** Why nothing can be edited now. */
    frozen: computed(() =>
      client.status.value === "gone" ? "The kernel is gone." : summary.value.read_only,
    ),
    firstPage: traits.read<VocabPage | null>("_first_page", null),
    height: traits.read("height", 520),
    query: traits.shared("query", "", (v) => v.length <= MAX_QUERY_CHARS && !refusal(v)),
    search: traits.shared("_search", {} as Search),
    chat: traits.shared<Chat>("_chat", {}, (value) => !refusal(value)),
    /** Names that were typed for tokens and not applied, by id, with the name that each had. */
    newNames: signal(new Map<number, { typed: string; old: string }>()),
    newTokens: box("newTokens"),
    pastedIds: box("ids"),
    secondText: box("secondText"),
    paths: {
      corpus: box("corpus"),
      other: box("otherText"),
      pruned: box("prunedFolder"),
      transplanted: box("transplantedFolder"),
      tokenizer: box("sourceTokenizer"),
    },
    amounts: {
      grow: box("growBy"),
      shrink: box("shrinkTo"),
      take: box("takeAtMost"),
      train: box("trainOn"),
    },
    /** The Corpus tab's ticks: "on", "off", or empty until the user has chosen. */
    ticks: { grow: box("keepsIds"), shrink: box("keepsSplits"), unknown: box("learnsUnknown") },
    /** The user has asked for the rows of a model's files, which may be gigabytes. */
    readsFiles: signal(false),
    /** Names the counts that the kernel has ready for the Vocabulary. Empty if it has none. */
    counted: signal(""),
    row: traits.shared("row", 0),
    text,
    selected,
    tab,
    targets,
    /** Counts the times that another tab has sent a text to the playground. */
    tried: signal(0),
    /** What the user had typed when a sample took its place. */
    setAside: signal<{ own: string; sample: string } | null>(null),
    /** Why an action failed after its control had left the page. */
    lateFailure: signal<string | null>(null),
    hasTabs: kind === "TokenizerView",
    open(where: keyof typeof targets, id: number): void {
      selected.value = [id];
      targets[where].value = { id };
      tab.value = where;
    },
    tryText(sample: string): void {
      const own = this.setAside.value?.sample === text.value ? this.setAside.value.own : text.value;
      this.setAside.value = own && own !== sample ? { own, sample } : null;
      text.value = sample;
      this.tried.value += 1;
      tab.value = "Playground";
    },
    dispose(): void {
      traits.dispose();
      client.dispose();
    },
  };
}

export type Host = ReturnType<typeof createHost>;
export const HostContext = createContext<Host | null>(null);
/** False inside a hidden tab, which keeps its state but asks the kernel nothing. */
export const ActiveContext = createContext(true);

/** The revision that the surrounding controls were drawn from, where it can lag the header's. */
export const SeenContext = createContext<number | undefined>(undefined);

export function useHost(): Host {
  const host = useContext(HostContext);
  if (!host) throw new Error("tokview: a panel was drawn outside its widget");
  return host;
}

import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import shared from "shared";
import { type Host, useHost } from "../host/context";
import { failure } from "../protocol/client";
import type { Failure } from "../protocol/generated";
import { Refusal } from "./Refusal";

export type Panels = typeof import("../panels/later");

export const panels = signal<Panels | null>(null);
const error = signal<Failure | null>(null);
let isLoading = false;

/** Fetches the second bundle, unless the widget came with it. After a failure it tries again. */
export async function loadPanels({ client, panelsSource }: Host): Promise<void> {
  if (panels.peek() || isLoading) return;
  isLoading = true;
  try {
    const source = panelsSource || (await client.request("panels", {}));
    const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
    const { default: make } = await import(url);
    URL.revokeObjectURL(url);
    panels.value = make((index: number) => shared[index]);
  } catch (problem) {
    error.value = failure(problem);
  } finally {
    isLoading = false;
  }
}

/** Draws a part of the second bundle, and waits for that if need be. */
export function Later({ draw }: { draw(loaded: Panels): ComponentChildren }) {
  const host = useHost();
  useLayoutEffect(() => void loadPanels(host), []);
  if (panels.value) return <>{draw(panels.value)}</>;
  return error.value ? <Refusal of={{ error: error.value }} /> : <p class="empty">Loading…</p>;
}

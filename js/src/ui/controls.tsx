import type { ComponentChildren, RefObject } from "preact";
import { useEffect, useState } from "preact/hooks";
import { copyText } from "../host/transfer";
import { shortRole } from "./format";

export function Segmented<T>(props: {
  label: string;
  options: Array<[T, string]>;
  value: T;
  onChange(value: NoInfer<T>): void;
}) {
  return (
    <div role="group" aria-label={props.label} class="segmented">
      {props.options.map(([value, name]) => (
        <button
          key={name}
          type="button"
          aria-pressed={value === props.value}
          onClick={() => props.onChange(value)}
        >
          {name}
        </button>
      ))}
    </div>
  );
}

export function Toggle(props: { on: boolean; onChange(on: boolean): void; children: string }) {
  return (
    <button type="button" aria-pressed={props.on} onClick={() => props.onChange(!props.on)}>
      {props.children}
    </button>
  );
}

export function Check(props: {
  on: boolean;
  onChange(on: boolean): void;
  /** Why it cannot be changed. */
  locked?: string | null;
  children: string;
}) {
  return (
    <label class="check" title={props.locked ?? undefined}>
      <input
        type="checkbox"
        checked={props.on}
        disabled={Boolean(props.locked)}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      {props.children}
    </label>
  );
}

export function Select<T extends string>(props: {
  label: string;
  options: Array<[T, string]>;
  value: T;
  onChange(value: NoInfer<T>): void;
  disabled?: boolean;
}) {
  return (
    <select
      aria-label={props.label}
      value={props.value}
      disabled={props.disabled}
      onChange={(event) => props.onChange(event.currentTarget.value as T)}
    >
      {props.options.map(([value, name]) => (
        <option key={value} value={value}>
          {name}
        </option>
      ))}
    </select>
  );
}

/** Autocorrect must never touch a token. */
const VERBATIM = { spellcheck: false, autocapitalize: "off", autocomplete: "off" } as const;

interface FieldProps {
  label: string;
  value: string;
  onInput(value: string): void;
  placeholder?: string;
  class?: string;
  disabled?: boolean;
}

export function Line({
  label,
  onInput,
  onEnter,
  search,
  ...rest
}: FieldProps & { onEnter?(): void; onFocus?(): void; onBlur?(): void; search?: boolean }) {
  return (
    <input
      {...VERBATIM}
      {...rest}
      {...({ type: search ? "search" : "text" } as { type: "text" })}
      aria-label={label}
      onInput={(event) => onInput(event.currentTarget.value)}
      onKeyDown={(event) => {
        if (event.key !== "Enter" || event.isComposing) return;
        event.preventDefault(); // Or it would also press a button that `onEnter` gives the focus.
        onEnter?.();
      }}
    />
  );
}

export function Area({
  label,
  onInput,
  onSubmit,
  ...rest
}: FieldProps & { rows?: number; onSubmit?(): void }) {
  return (
    <textarea
      {...VERBATIM}
      {...rest}
      aria-label={label}
      onInput={(event) => onInput(event.currentTarget.value)}
      onKeyDown={(e) => e.key === "Enter" && (e.ctrlKey || e.metaKey) && onSubmit?.()}
    />
  );
}

/** Hidden. A button opens it with `of.current.click()`. */
export function FilePicker(props: {
  of: RefObject<HTMLInputElement | null>;
  onFile(file: File): void;
}) {
  return (
    <input
      ref={props.of}
      type="file"
      hidden
      onChange={({ currentTarget: input }) => {
        const file = input.files?.[0];
        if (file) props.onFile(file);
        input.value = "";
      }}
    />
  );
}

export function Section(props: { title: string; children: ComponentChildren }) {
  return (
    <div class="section">
      <div class="caption">{props.title}</div>
      {props.children}
    </div>
  );
}

export function RolePills({ roles }: { roles: string[] }) {
  return (
    <>
      {roles.map((role) => (
        <span key={role} class="pill role" title={role}>
          {shortRole(role)}
        </span>
      ))}
    </>
  );
}

export function CloseButton({ label, onClick }: { label: string; onClick(): void }) {
  return (
    <button type="button" class="plain" aria-label={label} title={label} onClick={onClick}>
      ×
    </button>
  );
}

export function CopyButton(props: { text(): string | Promise<string>; children: string }) {
  const [outcome, setOutcome] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(""), outcome ? 1500 : 0);
    return () => clearTimeout(timer);
  }, [outcome]);
  async function copy(): Promise<void> {
    try {
      await copyText(props.text());
      setOutcome("Copied");
    } catch {
      setOutcome("Not copied");
    }
  }
  return (
    <button type="button" aria-live="polite" onClick={copy}>
      {outcome || props.children}
    </button>
  );
}

/** A pane that scrolls, and so must be reachable by keyboard. */
export function Pane(props: {
  label: string;
  class: string;
  busy?: boolean;
  children: ComponentChildren;
}) {
  return (
    <div
      role="group"
      aria-label={props.label}
      aria-busy={props.busy}
      class={props.class}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: arrow keys scroll it
      tabIndex={0}
    >
      {props.children}
    </div>
  );
}

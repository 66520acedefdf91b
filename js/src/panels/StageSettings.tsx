import { useHost } from "../host/context";
import type { StageChoice, StageSetting } from "../protocol/generated";
import { type Action, useIntent } from "../protocol/useAction";
import { useRead } from "../protocol/useRead";
import { Check, Section, Select } from "../ui/controls";
import { Refusal } from "../ui/Refusal";
import { Symbols } from "./playground/Explanation";

type Value = StageSetting["value"];

const LABELS: Record<string, string> = {
  lowercase: "lower case",
  strip_accents: "strip accents",
  unicode_form: "Unicode form",
  split_digits: "split digits",
  add_prefix_space: "add a space in front",
};
const FORMS = ["none", "NFC", "NFD", "NFKC", "NFKD"];

/** The pipeline's settings, each with what a change of it would do to a sample. */
export function StageSettings({ action }: { action: Action }) {
  const { summary, frozen } = useHost();
  const answer = useRead("stage_settings", summary.value.can.offsets ? {} : null);
  const listed = answer.data ?? [];
  const actual = Object.fromEntries(listed.map(({ name, value }) => [name, value]));
  const [values, intend] = useIntent(
    { ...action, unsettled: action.unsettled || answer.stale },
    actual,
  );
  if (!summary.value.can.offsets) return null;
  function set(name: string, value: Value): void {
    intend({ [name]: value });
    action.run("configure", { settings: { [name]: value } });
  }
  return (
    <Section title="Pipeline">
      <Refusal of={answer} />
      {listed.map(({ name, choices, reason }) => {
        const label = LABELS[name] ?? name;
        const locked = frozen.value ?? (choices.length ? null : reason);
        return (
          <div key={name} role="group" aria-label={`Setting: ${label}`} aria-busy={answer.stale}>
            {name === "unicode_form" ? (
              <div class="line">
                <span class="grow">{label}</span>
                <Select
                  label={label}
                  options={FORMS.map((form) => [form, form])}
                  value={String(values[name] ?? "none")}
                  disabled={Boolean(locked)}
                  onChange={(form) => set(name, form === "none" ? null : form)}
                />
              </div>
            ) : (
              <Check on={Boolean(values[name])} locked={locked} onChange={(on) => set(name, on)}>
                {label}
              </Check>
            )}
            {choices.length ? (
              <Effects choices={choices} />
            ) : (
              <div class="muted fine">{reason}</div>
            )}
          </div>
        );
      })}
    </Section>
  );
}

function nameValue(value: Value): string {
  if (typeof value === "boolean") return value ? "on" : "off";
  return value ?? "none";
}

function Effects({ choices }: { choices: StageChoice[] }) {
  const changing = choices.filter(
    ({ before, after }) => JSON.stringify(before) !== JSON.stringify(after),
  );
  const warned = choices.filter(({ warning }) => warning);
  return (
    <>
      {changing[0] ? (
        <div class="stages fine">
          <span class="muted">now</span>
          <Symbols symbols={changing[0].before} />
          {changing.flatMap(({ value, after }) => [
            <span key={value} class="muted">
              {nameValue(value)}
            </span>,
            <Symbols key={`${value} tokens`} symbols={after} />,
          ])}
        </div>
      ) : (
        <div class="muted fine">“{choices[0]?.text}” would be split as it is now.</div>
      )}
      {warned[0] && (
        <div class="harm fine">
          If {warned.map(({ value }) => nameValue(value)).join(" or ")}: {warned[0].warning}
        </div>
      )}
    </>
  );
}

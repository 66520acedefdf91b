import { useHost } from "../../host/context";
import { useRead } from "../../protocol/useRead";
import { CloseButton, CopyButton, Pane, RolePills, Section } from "../../ui/controls";
import { Glyphs } from "../../ui/Glyphs";
import { Refusal } from "../../ui/Refusal";
import { Neighbors } from "./Neighbors";

export function TokenDetail({
  id,
  onGoTo,
  onClose,
}: {
  id: number;
  onGoTo(id: number): void;
  onClose(): void;
}) {
  const host = useHost();
  const answer = useRead("token_detail", { id });
  const token = answer.data;
  const flags = Object.entries(token?.flags ?? {}).flatMap(([flag, on]) => (on ? [flag] : []));
  const roundTrip = token?.encodes_to;
  return (
    <Pane label="Token details" class="pane side" busy={answer.stale}>
      <div class="line top">
        <span class="grow wrap">
          {token && (
            <span class="specimen">
              <Glyphs text={token.spelled} />
            </span>
          )}{" "}
          <span class="muted">{token?.id}</span>
        </span>
        <CloseButton label="Close the details" onClick={onClose} />
      </div>
      <Refusal of={answer} />
      {token && (
        <>
          <div class="line flow">
            <CopyButton text={() => String(token.id)}>Copy id</CopyButton>
            <CopyButton text={() => token.text}>Copy text</CopyButton>
            {host.hasTabs && roundTrip && (
              <button
                type="button"
                aria-label="Try in playground"
                onClick={() => host.tryText(token.text)}
              >
                Try
              </button>
            )}
            {host.hasTabs && !host.summary.value.read_only && (
              <button type="button" onClick={() => host.open("Special tokens", token.id)}>
                Edit
              </button>
            )}
          </div>
          {host.summary.value.model?.has_rows && token.kind !== "hole" && (
            <Neighbors id={token.id} onGoTo={onGoTo} />
          )}
          <Section title="Stored as">
            <Glyphs text={token.token} />
          </Section>
          <Section title="Bytes">
            <span class="mono">{token.hex}</span>
          </Section>
          <Section title="Encodes back to itself">
            {!roundTrip &&
              (token.spelled.some((part) => typeof part === "number")
                ? "Not alone: it is part of a character"
                : "Unknown")}
            {roundTrip &&
              (roundTrip.join() === `${token.id}`
                ? "Yes"
                : `No: ${roundTrip.join(", ") || "no tokens"}`)}
          </Section>
          <Section title="Kind">
            {[token.kind, ...flags.filter((flag) => flag !== "special")].join(", ")}{" "}
            <RolePills roles={token.roles} />
          </Section>
          {token.code_points.length > 0 && (
            <Section title="Code points">
              {token.code_points.map((point, at) => (
                <div key={at} class="fine">
                  {point}
                </div>
              ))}
            </Section>
          )}
        </>
      )}
    </Pane>
  );
}

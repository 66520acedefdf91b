import type { DiffRow } from "../../protocol/generated";

export type Area = DiffRow["area"];

/** The name of one change, and of several. */
export const AREAS: Record<Area, [string, string]> = {
  added: ["added", "added"],
  removed: ["removed", "removed"],
  renamed: ["renamed", "renamed"],
  moved: ["moved", "moved"],
  flags: ["flags", "flags"],
  roles: ["role", "roles"],
  extras: ["listed as special", "listed as special"],
  settings: ["setting", "settings"],
  pipeline: ["pipeline", "pipeline"],
  templates: ["chat template", "chat templates"],
  probes: ["sample text", "sample texts"],
  files: ["in a file", "in the files"],
};

import { number } from "../ui/format";
import type { Client } from "./client";
import { MAX_FILE_BYTES } from "./generated";

const CHUNK_BYTES = 1_000_000;

/** Sends a file to the kernel, for as long as it is wanted. */
export async function upload(
  client: Client,
  file: File,
  { slot = "", isWanted = (): boolean => true, advice = "" } = {},
): Promise<void> {
  if (file.size > MAX_FILE_BYTES) {
    const limit = `the limit is ${MAX_FILE_BYTES / 1e6} MB.${advice}`;
    throw new Error(`${file.name} is ${number(file.size)} bytes; ${limit}`);
  }
  for (let offset = 0; isWanted() && (offset === 0 || offset < file.size); offset += CHUNK_BYTES) {
    const chunk = await file.slice(offset, offset + CHUNK_BYTES).arrayBuffer();
    if (isWanted()) await client.request("upload", { offset, slot }, { buffers: [chunk] });
  }
}

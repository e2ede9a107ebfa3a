import fs from "node:fs";
import os from "node:os";
import path from "node:path";

/** A folder with those files, which goes when the test ends. */
export function scratch(t, files = {}) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "gatelatch-")));

  t.after(() => fs.rmSync(folder, { recursive: true }));
  put(folder, files);
  return folder;
}

export function put(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
}

export const read = (...parts) => fs.readFileSync(path.join(...parts), "utf8");

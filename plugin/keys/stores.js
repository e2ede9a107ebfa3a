// The files and databases in which OpenClaw keeps a key, or a copy of one.

import fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { parseEnv } from "node:util";

import { ifReadable, lstat } from "../jail/links.js";

const ENV_FILES = ["gateway.systemd.env", ".env"];
const TEXT_FILES = [...ENV_FILES, "agents/*/agent/{models,auth-profiles,auth}.json"];
const DATABASES = ["state/openclaw.sqlite", "agents/*/agent/openclaw-agent.sqlite"];
/** Not the transcripts, whose indexes need OpenClaw's extensions. */
const TABLES = /^(auth|config|model|cache|plugin|secret)/;
const SEARCHED_MAX = 256 << 20;

/** @param {string} name */
const quoted = (name) => `"${name.replaceAll('"', '""')}"`;

/**
 * Each [table, column] that may hold a key.
 * @param {DatabaseSync} db
 */
function columnsOf(db) {
  return db
    .prepare(
      `SELECT t.name AS t, c.name AS c FROM pragma_table_list t, pragma_table_info(t.name) c
       WHERE t.type = 'table' AND c.type = 'TEXT'`,
    )
    .all()
    .filter(({ t }) => TABLES.test(String(t)))
    .map(({ t, c }) => [quoted(String(t)), quoted(String(c))]);
}

/**
 * @template T
 * @param {string} file
 * @param {(db: DatabaseSync) => T} use
 */
function withDatabase(file, use) {
  const db = new DatabaseSync(file, { timeout: 30_000 });

  try {
    return use(db);
  } finally {
    db.close();
  }
}

/**
 * @param {string} file
 * @param {[string, string][]} pairs
 */
function swapInText(file, pairs) {
  const real = fs.realpathSync(file);
  const old = fs.readFileSync(real, "latin1");
  const news = new Map(pairs);
  const text = old.replace(/[\w:.+/~-]+=*/g, (word) => {
    const bare = word.replace(/=+$/, "");
    return news.get(word) ?? (news.get(bare) ?? bare) + word.slice(bare.length);
  });
  const draft = `${real}.gatelatch-${process.pid}`;

  if (text === old) return;
  const { mode, gid } = fs.statSync(real);
  fs.writeFileSync(draft, text, { encoding: "latin1", flag: "wx", mode: 0o600, flush: true });
  fs.chownSync(draft, -1, gid);
  fs.chmodSync(draft, mode);
  fs.renameSync(draft, real);
}

/**
 * @param {DatabaseSync} db
 * @param {[string, string][]} pairs
 */
function swapInDatabase(db, pairs) {
  let changed = false;

  for (const [table, column] of columnsOf(db)) {
    const update = `UPDATE ${table} SET ${column} = replace(${column}, :old, :now)
                    WHERE instr(${column}, :old)`;

    for (const [old, now] of pairs) {
      if (db.prepare(update).run({ old: `"${old}"`, now: `"${now}"` }).changes) changed = true;
    }
  }
  // Free pages and the journal keep what a row used to hold.
  if (changed) db.exec("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
}

export class Stores {
  #state;
  #named;

  /** @param {import("./main.js").Order} order */
  constructor({ state, files }) {
    this.#state = state;
    this.#named = files.flatMap((file) => {
      const folder = path.dirname(file);
      const beside = fs.existsSync(folder) ? fs.readdirSync(folder) : [];

      // With its backups.
      return beside
        .map((name) => path.join(folder, name))
        .filter((one) => one === file || one.startsWith(`${file}.`));
    });
  }

  /** @param {string[]} patterns */
  #inState(patterns) {
    return fs.globSync(patterns, { cwd: this.#state }).map((name) => path.join(this.#state, name));
  }

  /** @returns {Record<string, string | undefined>} */
  get variables() {
    const texts = this.#inState(ENV_FILES).map((file) => fs.readFileSync(file, "utf8"));
    return parseEnv(texts.join("\n").replaceAll("\ufeff", ""));
  }

  /** @returns {[string, any][]} what `openclaw onboard` and sign-ins store */
  get profiles() {
    const rowsOf = (/** @type {DatabaseSync} */ db) =>
      columnsOf(db).flatMap(([table, column]) =>
        db
          .prepare(
            `SELECT ${column} AS text FROM ${table}
             WHERE json_valid(${column}) AND instr(${column}, '"profiles"')`,
          )
          .all()
          .map(({ text }) => String(text)),
      );

    return this.#inState(DATABASES)
      .flatMap((file) => withDatabase(file, rowsOf))
      .flatMap((text) => Object.entries(JSON.parse(text).profiles ?? {}));
  }

  /**
   * @param {[string, string][]} pairs
   * @param {string[]} more further files
   * @returns {string[]} the files of the state folder that still hold an old text
   */
  swap(pairs, more) {
    for (const file of this.#inState(DATABASES)) {
      withDatabase(file, (db) => swapInDatabase(db, pairs));
    }
    for (const file of [...more, ...this.#inState(TEXT_FILES), ...this.#named]) {
      if (fs.statSync(file, { throwIfNoEntry: false })?.isFile()) swapInText(file, pairs);
    }
    return fs
      .globSync(["**/*", "**/.*"], { cwd: this.#state, exclude: ["**/node_modules", "**/.cache"] })
      .map((name) => path.join(this.#state, name))
      .filter((file) => {
        const info = lstat(file);
        const searched = info?.isFile() && info.size <= SEARCHED_MAX;
        const bytes = searched && ifReadable(() => fs.readFileSync(file));

        return bytes && pairs.some(([old]) => bytes.includes(old));
      });
  }
}

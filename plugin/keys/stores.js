// The files and databases in which OpenClaw keeps a key, or a copy of one.

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { parseEnv } from "node:util";

import { ifReadable, lstat, realpath } from "../jail/links.js";

const ENV_FILES = ["gateway.systemd.env", ".env"];
const TEXT_FILES = [...ENV_FILES, "agents/*/agent/{models,auth-profiles,auth}.json"];
const DATABASES = ["state/openclaw.sqlite", "agents/*/agent/openclaw-agent.sqlite"];
/** Not the transcripts, whose indexes need OpenClaw's extensions. */
const TABLES = /^(auth|config|model|cache|plugin|secret)/;
const NOT_A_DATABASE = 26;
const SEARCHED_MAX = 256 << 20;

/** @param {string} file */
const isFile = (file) => ifReadable(() => fs.statSync(file).isFile());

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
 * The gateway may have left anything under that name, which then gives nothing.
 * @param {string} file
 * @param {(db: DatabaseSync) => string[]} use
 */
function withDatabase(file, use) {
  const db = new DatabaseSync(file, { timeout: 30_000 });

  try {
    return use(db);
  } catch (error) {
    if (Object(error).errcode === NOT_A_DATABASE) return [];
    throw error;
  } finally {
    db.close();
  }
}

/**
 * Like swapInDatabase, it returns the old texts that it found.
 * @param {string} file
 * @param {[string, string][]} pairs
 */
function swapInText(file, pairs) {
  const real = fs.realpathSync(file);
  const old = fs.readFileSync(real, "latin1");
  const news = new Map(pairs);
  const found = new Set();
  const text = old.replace(/[\w:.+/~-]+=*/g, (word) => {
    const key = news.has(word) ? word : word.replace(/=+$/, "");

    found.add(key);
    return (news.get(key) ?? key) + word.slice(key.length);
  });
  const draft = `${real}.gatelatch-${randomUUID()}`;

  if (text === old) return [];
  const { mode, gid } = fs.statSync(real);
  const fd = fs.openSync(draft, "wx", 0o600);

  fs.writeFileSync(fd, text, { encoding: "latin1", flush: true });
  fs.fchownSync(fd, -1, gid);
  fs.fchmodSync(fd, mode);
  fs.closeSync(fd);
  fs.renameSync(draft, real);
  return [...news.keys()].filter((key) => found.has(key));
}

/**
 * @param {DatabaseSync} db
 * @param {[string, string][]} pairs
 */
function swapInDatabase(db, pairs) {
  const found = [];

  for (const [table, column] of columnsOf(db)) {
    const update = `UPDATE ${table} SET ${column} = replace(${column}, :old, :now)
                    WHERE instr(${column}, :old)`;

    for (const [old, now] of pairs) {
      if (db.prepare(update).run({ old: `"${old}"`, now: `"${now}"` }).changes) found.push(old);
    }
  }
  // Free pages and the journal keep what a row used to hold.
  if (found.length > 0) db.exec("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
  return found;
}

export class Stores {
  #state;
  #named;

  /** @param {import("./main.js").Order} order */
  constructor({ state, files }) {
    this.#state = fs.realpathSync(state);
    this.#named = files.flatMap((file) => {
      const folder = path.dirname(file);
      const beside = fs.existsSync(folder) ? fs.readdirSync(folder) : [];

      // With its backups.
      return beside
        .map((name) => path.join(folder, name))
        .filter((one) => one === file || one.startsWith(`${file}.`));
    });
  }

  /**
   * Below the top, a link may be the gateway's, and lead to any file of its owner's.
   * @param {string[]} patterns
   */
  #inState(patterns) {
    return fs
      .globSync(patterns, { cwd: this.#state })
      .map((name) => path.join(this.#state, name))
      .filter((file) => path.dirname(file) === this.#state || realpath(file) === file)
      .filter(isFile);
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
   * @returns {string[]} the old texts that were found
   */
  swap(pairs, more) {
    const texts = [...more, ...this.#inState(TEXT_FILES), ...this.#named].filter(isFile);
    const inDatabase = (/** @type {DatabaseSync} */ db) => swapInDatabase(db, pairs);

    return [
      ...this.#inState(DATABASES).flatMap((file) => withDatabase(file, inDatabase)),
      ...texts.flatMap((file) => swapInText(file, pairs)),
    ];
  }

  /**
   * The files of the state folder that hold one of these.
   * @param {string[]} texts
   */
  holding(texts) {
    return fs
      .globSync(["**/*", "**/.*"], { cwd: this.#state, exclude: ["**/node_modules", "**/.cache"] })
      .map((name) => path.join(this.#state, name))
      .filter((file) => {
        const info = lstat(file);
        const searched = info?.isFile() && info.size <= SEARCHED_MAX;
        const bytes = searched && ifReadable(() => fs.readFileSync(file));

        return bytes && texts.some((text) => bytes.includes(text));
      });
  }
}

// Loaded into a real gateway: names under sites.test look public, and lead to sites.py's server.

const dns = require("node:dns/promises");
const fs = require("node:fs");
const tls = require("node:tls");

const FOLDER = process.env.TEST_SITES;
const isOurs = (/** @type {string | undefined} */ name) => name?.endsWith(".sites.test");
/** Assigned to nobody, and never dialled. */
const PUBLIC = { address: "4000::2", family: 6 };
const LOOPBACK = { address: "127.0.0.1", family: 4 };

dns.lookup = new Proxy(dns.lookup, {
  apply(lookup, self, args) {
    if (!isOurs(args[0])) return Reflect.apply(lookup, self, args);
    fs.appendFileSync(`${FOLDER}/resolved`, `${args[0]}\n`);
    return Promise.resolve([args[0].startsWith("private") ? LOOPBACK : PUBLIC]);
  },
});

tls.connect = new Proxy(tls.connect, {
  apply(connect, self, args) {
    const [options] = args;

    if (isOurs(options?.host)) {
      options.lookup(options.host, { all: true }, (_error, [{ address }]) =>
        fs.appendFileSync(`${FOLDER}/dialled`, `${address}\n`),
      );
      options.path = `${FOLDER}/socket`;
    }
    return Reflect.apply(connect, self, args);
  },
});

require("node:module").syncBuiltinESMExports();

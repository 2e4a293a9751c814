// The real binary, fed Debezium events on its standard input, and a browser to look at it with.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';

const binary = resolve(import.meta.dirname, '../../bin/apdex-stream');

const pipeline = `
input:
  stdin: {}
pipeline:
  processors:
    - debezium_to_sign: {}
    - onec_apdex:
        domain: \${DOMAIN:shop}
        year_offset: 0
        time_zone: Asia/Yekaterinburg
        measurements:
          {table: m, operation: op, started_at: start, session: session, duration: duration, comment: comment, recorded_at: recorded, user: user, failed: failed}
        operations: {table: o, name: name, target: target}
output:
  clickhouse_collapse: {migrations: apdex}
`;

/**
 * @typedef {object} Measurement
 * @property {number} operation
 * @property {number} start in Unix milliseconds
 * @property {number} seconds
 * @property {string} [user]
 * @property {string} [version]
 * @property {string} [note]
 */

/** @param {number} n */
const reference = (n) => Buffer.alloc(16, n).toString('base64');

export class Stand {
  #dir = mkdtempSync(join(tmpdir(), 'apdex-page-'));
  #events = 0;
  #process;
  /** @type {import('node:child_process').ChildProcess[]} */
  #others = [];
  /** @type {Promise<string>} */
  address;

  /** @param {Record<string, string>} variables */
  constructor(variables = {}) {
    this.write('shop.yaml', pipeline);
    this.#process = spawn(binary, ['-c', 'shop.yaml'], this.#options(variables));
    this.address = new Promise((found, failed) => {
      let log = '';
      this.#process.stderr.on('data', (chunk) => {
        const address = /http:\/\/127\.0\.0\.1:\d+/.exec((log += chunk));
        if (address) found(address[0]);
      });
      this.#process.on('error', failed).on('exit', () => failed(new Error(log)));
    });
  }

  /** @param {Record<string, string>} variables */
  #options(variables) {
    return { cwd: this.#dir, env: { ...process.env, CLICKHOUSE_DSN: 'local:data', APDEX_HTTP_ADDRESS: '127.0.0.1:0', ...variables } };
  }

  /**
   * @param {string} name
   * @param {string} text
   */
  write(name, text) {
    writeFileSync(join(this.#dir, name), text);
  }

  /**
   * Starts another process on the same store.
   * @param {string[]} args
   * @param {Record<string, string>} variables
   */
  beside(args, variables) {
    this.#others.push(spawn(binary, args, { ...this.#options(variables), stdio: 'ignore' }));
  }

  #server() {
    return JSON.parse(readFileSync(join(this.#dir, 'data', 'server.json'), 'utf8'));
  }

  /** @param {() => Promise<void>} meanwhile */
  async whileClickHouseHangs(meanwhile) {
    const { pid } = this.#server();
    process.kill(pid, 'SIGSTOP');
    try {
      await meanwhile();
    } finally {
      process.kill(pid, 'SIGCONT');
    }
  }

  /**
   * @param {string} table
   * @param {Record<string, string>} after
   */
  #insert(table, after) {
    const lsn = `00000001:${(++this.#events).toString(16).padStart(8, '0')}:0001`;
    const source = { table, ts_ms: Date.now(), commit_lsn: lsn, change_lsn: lsn, event_serial_no: 1 };
    this.send(JSON.stringify({ op: 'c', after, source }));
  }

  /** @param {string} line */
  send(line) {
    this.#process.stdin.write(`${line}\n`);
  }

  /**
   * @param {number} n
   * @param {string} name
   * @param {number} target
   */
  addOperation(n, name, target) {
    this.#insert('o', { _IDRRef: reference(n), _Description: name, name, target: target.toFixed(2) });
  }

  /** @param {Measurement} m */
  measure({ operation, start, seconds, user = 'Иванов', version = '2.0.0.2', note = '' }) {
    const yearOneToUnix = 62135596800000;
    this.#insert('m', {
      op: reference(operation), start: String(start + yearOneToUnix), session: String(this.#events), duration: seconds.toFixed(3),
      comment: JSON.stringify({ КонфВер: version, ИнфКл: 'Тонкий клиент', ДопИнф: note }),
      recorded: `${new Date(start).toISOString().slice(0, 19)}Z`, user, failed: 'AA==',
    });
  }

  /** @param {string} statement */
  async execute(statement) {
    const server = this.#server();
    const headers = { 'X-ClickHouse-User': server.user, 'X-ClickHouse-Key': server.password };
    const response = await fetch(`http://127.0.0.1:${server.http_port}/?database=apdex`, { method: 'POST', headers, body: statement });
    if (!response.ok) throw new Error(await response.text());
  }

  async stop() {
    await Promise.all(this.#others.map((other) => other.kill('SIGKILL') && once(other, 'exit')));
    if (this.#process.exitCode === null) {
      this.#process.stdin.end();
      await once(this.#process, 'exit');
    }
    rmSync(this.#dir, { recursive: true, force: true, maxRetries: 20 });
  }
}

/** A 1C infobase on the SQL Server stand-in. infobase/main.go lists what it can be told. */
export class Infobase {
  #process = spawn('go', ['run', './infobase'], { cwd: import.meta.dirname, stdio: ['pipe', 'pipe', 'inherit'] });
  #lines = createInterface(this.#process.stdout)[Symbol.asyncIterator]();
  dsn = this.#lines.next().then((line) => String(line.value));

  /** @param {string} command */
  async tell(command) {
    this.#process.stdin.write(`${command}\n`);
    if ((await this.#lines.next()).done) throw new Error('The infobase has ended.');
  }

  stop() {
    this.#process.stdin.end();
  }
}

export function launchBrowser() {
  const onPath = (process.env.PATH ?? '').split(delimiter)
    .flatMap((dir) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(dir, name)));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error('Install Chromium, or set CHROMIUM to its path.');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

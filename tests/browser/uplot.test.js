import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';

/** @param {string[]} path */
const read = (...path) => readFileSync(join(import.meta.dirname, ...path), 'utf8');

test('the page ships the pinned uPlot, unchanged and with its licence', () => {
  for (const file of ['dist/uPlot.iife.min.js', 'dist/uPlot.min.css', 'LICENSE']) {
    assert.ok(read('../../internal/app/web/page/assets/uplot', basename(file)) === read('node_modules/uplot', file), `copy ${file} from node_modules/uplot`);
  }
});

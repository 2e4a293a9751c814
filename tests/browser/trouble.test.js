// One store, and one page that stays open while things go wrong around it.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { after, test } from 'node:test';
import { Infobase, Stand } from './stand.js';
import { follow, picture, textOf, visitor } from './visitor.js';

/** @import { Page } from 'playwright-core' */

const infobase = new Infobase();
const stand = new Stand();
const visit = visitor(stand);
after(() => infobase.stop());

stand.write('orders.yaml', readFileSync(resolve(import.meta.dirname, '../../pipelines/orders.yaml'), 'utf8')
  .replace('stream_snapshot: true', '$&\n    batch_size: 1000'));

/** @param {string[]} command */
const orders = async (...command) => stand.beside([...command, 'orders.yaml'], { ORDERS_MSSQL_DSN: await infobase.dsn });

/**
 * @param {Page} page
 * @param {RegExp} hasText
 */
const says = (page, hasText) => page.locator('.content > *', { hasText }).first().waitFor();

test('a pipeline that fails at its start in another process says why, in both languages', () => visit('?view=pipelines', async (page) => {
  await says(page, /^shopRunning/);
  stand.beside(['-c', 'orders.yaml'], {});
  await says(page, /^ordersFailed.*ORDERS_MSSQL_DSN is not set/s);
  await follow(page, 'RU');
  await says(page, /^ordersСбойНе задана переменная окружения ORDERS_MSSQL_DSN/);
  await picture(page, 'failed');
}));

test('a snapshot shows its progress, and a second process stands by', () => visit('?view=pipelines', async (page) => {
  await infobase.tell('hang');
  await orders('-c');
  await says(page, /^ordersTaking a snapshot[\d,]+ \/ ≈3,0\d\d/);
  await orders('-c');
  await infobase.tell('cut');
  await says(page, /^ordersStreaming.*Standbys1/);
}));

test('a stalled domain says what stopped, since when and why', () => visit('?domain=orders', async (page) => {
  await infobase.tell('offline');
  await says(page, /^orders: measurements are not arriving\. Pipeline orders: waiting since \d+ \w+ 20\d\d.*\(UTC\).*Newest measurement.*check the database's name/s);
  assert.doesNotMatch(await textOf(page.locator('.empty')), /Choose/);
  await follow(page, 'RU');
  await says(page, /замеры не поступают.*База данных недоступна/s);
  await picture(page, 'stalled');
  await infobase.tell('online');
  await follow(page, 'Показать последние сутки');
  await page.locator('.figures').waitFor();
}));

test('a check that finds a lost row puts the domain in doubt, in both languages', () => visit('?domain=orders&range=14d', async (page) => {
  await stand.execute("ALTER TABLE measurements DELETE WHERE domain = 'orders' AND session % 2 = 0 SETTINGS mutations_sync = 1");
  await orders('verify');
  await says(page, /^orders: the figures are in doubt.*a check found/);
  await follow(page, 'RU');
  assert.match(await textOf(page.getByRole('alert')), /под сомнением.*Сверка нашла расхождения.*apdex-stream verify --repair Исходное сообщение$/);
}));

test('while ClickHouse hangs nothing looks live, and afterwards all is', () => visit('?range=14d', async (page) => {
  stand.addOperation(1, 'Проведение', 1);
  await page.locator('.tile', { hasText: /^orders.*days ago$/ }).waitFor();
  await page.locator('h1').selectText();
  await stand.whileClickHouseHangs(async () => {
    await says(page, /^ClickHouse did not answer\. Showing what was read at .*\(UTC\)/);
    assert.match((await page.locator('.tile .state').allInnerTexts()).join('; '), /^State unknown, in doubt; (Waiting|Connecting)$/);
    assert.equal(await page.locator('.dot.excellent').count(), 0);
    assert.match(await textOf(page.locator('.tile').first()), /days ago$/);
    assert.match(await textOf(page.locator('#freshness')), /^Read ([4-9]|\d\d) seconds ago$/);
    await picture(page, 'outage');
    stand.measure({ operation: 1, start: Date.now(), seconds: 3 });
  });
  await page.locator('#banner').waitFor({ state: 'detached' });
  await page.locator('.tile', { hasText: /^shopRunning0\.500/ }).waitFor();
}));

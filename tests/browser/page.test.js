import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { Stand } from './stand.js';
import { firstRow, follow, settled, textOf, visitor } from './visitor.js';

const script = '<script>window.hacked = true</script>';
const image = '<img src=x onerror="window.hacked = true">';
const hour = 3_600_000;
const now = Date.now();

const stand = new Stand();
const visit = visitor(stand);

// Posting takes 0.5 s until a release three hours ago, and 5 s after it. T is 2 s.
before(async () => {
  stand.addOperation(1, 'Проведение заказа', 2);
  stand.addOperation(2, script, 1);
  for (let i = 0; i < 120; i++) {
    const old = { start: now - 6 * hour + i * 60_000, version: '2.0.0.1' };
    stand.measure({ ...old, operation: 1, seconds: 0.5 });
    stand.measure({ start: now - 3 * hour + i * 60_000, operation: 1, seconds: 5, user: i % 4 ? 'Иванов' : 'Петрова' });
    if (i < 10) stand.measure({ ...old, operation: 2, seconds: 0.1, user: image, note: image });
  }
  await visit('', (page) => page.locator('.tile', { hasText: '250' }).waitFor());
});

test('the overview gives each domain its score and the age of its data', () => visit('', async (page) => {
  const tile = await textOf(page.locator('.tile'));
  assert.match(tile, /^shop .* 0\.760 Poor/); // (130 + 120 / 2) / 250
  assert.match(tile, /Last 15 minutes no data Measurements 250 Newest measurement 6\d minutes ago/);
}));

test('a domain ranks its operations by harm, draws its chart and marks the release', () => visit('', async (page) => {
  await page.locator('.tile').click();
  await settled(page);
  assert.equal(await firstRow(page, 'operations'), 'Проведение заказа 0.750 240 60 2 s 2.75 s 5.00 s –');
  assert.equal(await firstRow(page, 'users'), 'Иванов 0.786 210 45');
  assert.equal(await textOf(page.locator('.release-mark')), '2.0.0.2');

  const plot = await page.locator('.u-over').boundingBox();
  assert.ok(plot);
  await page.mouse.move(plot.x + (plot.width * 22) / 24, plot.y + 60);
  assert.match(await textOf(page.locator('.tooltip')), /Unacceptable 0\.500\* Measurements 5$/);

  const drawn = await page.locator('.u-over').elementHandle();
  await page.emulateMedia({ colorScheme: 'dark' });
  await drawn?.waitForElementState('hidden');
  await page.locator('.tooltip').waitFor(); // on the plot that has replaced it
}));

test('an operation shows its percentiles, histogram, users and slowest measurements', () => visit('?domain=shop', async (page) => {
  await follow(page, 'Проведение заказа');
  assert.match(await textOf(page.locator('.figures')), /2 s from the catalog Measurements 240 p50 0\.50 s p95 5\.00 s/);
  assert.equal(await page.locator('#percentiles canvas').count(), 1);
  assert.equal(await page.locator('.bin:has(.satisfied)').getAttribute('title'), '0.4 – 0.6 s: 120');
  assert.equal(await page.locator('.bin:has(.tolerating)').getAttribute('title'), '4 – 6 s: 120');
  const local = new Date(now - 3 * hour + 119 * 60_000 + 5 * hour).toISOString().slice(11, 19);
  assert.match(await firstRow(page, 'slowest'), new RegExp(`${local} 5\\.00 s Иванов`));
}));

test('a release shows the operation that it slowed', () => visit('?domain=shop', async (page) => {
  await page.locator('.release-mark a').click();
  await settled(page);
  assert.match(await textOf(page.locator('.figures')), /Before: 2\.0\.0\.1 1\.000 .* After: 2\.0\.0\.2 0\.500/);
  assert.equal(await firstRow(page, 'operations'), 'Проведение заказа 1.000 0.500 −0.500 0.50 s → 5.00 s 120 → 120');
}));

test('names and comments from 1C stay text', () => visit('?domain=shop', async (page) => {
  await follow(page, script);
  assert.equal(await textOf(page.locator('h1')), script);
  assert.equal(await page.title(), `${script} · apdex-stream`);
  assert.ok((await firstRow(page, 'slowest')).endsWith(image));
  await follow(page, image);
  assert.equal(await textOf(page.locator('.chip span')), `User: ${image}`);
  assert.equal(await page.locator('main script, main img').count(), 0);
  assert.equal(await page.evaluate('window.hacked'), undefined);
}));

test('filters, period, search and language survive a reload, and Back undoes them', () => visit('?domain=shop', async (page) => {
  await follow(page, 'Петрова');
  await follow(page, '7 d');
  await page.locator('#search').pressSequentially('заказ');
  await follow(page, 'RU');
  await page.reload();
  assert.equal(await firstRow(page, 'operations'), 'Проведение заказа 0,500 * 30 15 2 с 5,00 с 5,00 с –');
  assert.equal(await page.locator('#search').inputValue(), 'заказ');
  assert.equal(await textOf(page.locator('.periods [aria-current]')), '7 д');
  await page.goBack();
  await page.getByRole('heading', { name: 'Operations by harm' }).waitFor();
}));

test('dragging over the chart narrows the period, and the mouse goes on working', () => visit('?domain=shop', async (page) => {
  const plot = await page.locator('.u-over').boundingBox();
  assert.ok(plot);
  await page.mouse.move(plot.x + (plot.width * 20.5) / 24, plot.y + 60);
  await page.mouse.down();
  await page.mouse.move(plot.x + (plot.width * 23.5) / 24, plot.y + 60, { steps: 3 });
  await page.mouse.up();
  await page.waitForURL(/from=/);
  await settled(page);
  assert.match(await textOf(page.locator('.figures')), /0\.500 Unacceptable Measurements 120/);
  const steps = await page.evaluate(() => history.length);
  await page.locator('h1').click();
  await follow(page, 'Проведение заказа');
  assert.equal(await textOf(page.locator('h1')), 'Проведение заказа');
  assert.equal(await page.evaluate(() => history.length), steps + 1);
}));

test('a Russian browser gets Russian, and a phone needs no sideways scrolling', () => visit('?domain=shop', async (page) => {
  await page.getByRole('heading', { name: 'Операции по ущербу' }).waitFor();
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
}, { locale: 'ru-RU', viewport: { width: 375, height: 700 } }));

test('an empty period, a wrong domain and a wrong address each say so', async () => {
  for (const [query, words] of /** @type {const} */ ([
    ['?domain=shop&from=2020-01-01T00:00:00Z&to=2020-01-02T00:00:00Z', 'No measurements in this period'],
    ['?domain=nope', 'There is no such domain'],
    ['?domain=shop&from=soon&to=later', 'This address is not valid'],
  ])) await visit(query, (page) => page.getByRole('heading', { name: words }).waitFor());
});

test('a lost connection keeps the figures, says that they are old, and mends by itself', () => visit('?domain=shop', async (page) => {
  await settled(page);
  await page.context().setOffline(true);
  assert.match(await textOf(page.getByRole('alert')), /^apdex-stream does not answer\. Showing what was read at/);
  assert.match(await firstRow(page, 'operations'), /^Проведение заказа/);
  await page.context().setOffline(false);
  await page.getByRole('alert').waitFor({ state: 'detached' });
}));

test('a new measurement appears without a reload', () => visit('?domain=shop&range=1h', async (page) => {
  await page.getByRole('heading', { name: 'No measurements in this period' }).waitFor();
  page.on('load', () => assert.fail('the page was loaded again'));
  stand.measure({ operation: 1, start: Date.now(), seconds: 9 });
  assert.equal(await firstRow(page, 'operations'), 'Проведение заказа 0.000 * 1 1 2 s 9.00 s 9.00 s –');
}));

test('pipeline health shows a dead letter', () => visit('?view=pipelines', async (page) => {
  assert.match(await textOf(page.locator('#pipeline-shop')), /^shop Running .* Dead letters 0/);
  stand.send('not an event');
  assert.match(await textOf(page.locator('.notice')), /apdex-stream dead-letters list$/);
  assert.equal(await textOf(page.locator('.counter')), '1');
}));

test('a period may be typed into the address in words', () => visit('?domain=SHOP&from=вчера', async (page) => {
  await settled(page);
  assert.match(await firstRow(page, 'operations'), /^Проведение заказа/);
  assert.match(await textOf(page.locator('.periods .chip')), /00:00.* – /);
}));

test('with a password set, the page asks for it and then works', async () => {
  const guarded = new Stand({ APDEX_HTTP_PASSWORD: 'secret' });
  try {
    for (const path of ['/', '/api/overview', '/assets/app.js']) assert.equal((await fetch(`${await guarded.address}${path}`)).status, 401);
    await visit('', (page) => page.locator('.tile', { hasText: 'no data' }).waitFor(),
      { at: guarded, httpCredentials: { username: 'admin', password: 'secret' } });
  } finally {
    await guarded.stop();
  }
});

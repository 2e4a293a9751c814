import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { before, test } from 'node:test';
import { Stand } from './stand.js';
import { firstRow, follow, phone, picture, settled, textOf, visitor } from './visitor.js';

const [minute, hour] = [60_000, 3_600_000];
const now = Math.floor(Date.now() / minute) * minute;
const order = 'Проведение <b>заказа</b>';
const stand = new Stand();
const visit = visitor(stand);

// Nine days in which each operation takes 0.4, 0.5 or 0.6 s, every four minutes. T is 1 s.
// Two hours ago a release made the first six times slower.
before(async () => {
  stand.addOperation(1, order, 1);
  stand.addOperation(2, 'Открытие формы', 1);
  for (let step = 0, start = now - 9 * 24 * hour; start < now - minute; step++, start += 4 * minute) {
    const released = start >= now - 2 * hour;
    for (const operation of [1, 2]) {
      const seconds = (0.4 + 0.1 * (step % 3)) * (released && operation === 1 ? 6 : 1);
      stand.measure({ operation, start, seconds, user: `Кладовщик ${step % 7}`, version: released ? '2.1' : '2.0' });
    }
  }
  await visit('', (page) => page.locator('.alarm', { hasText: '2.1' }).waitFor({ timeout: 180_000 }));
});

test('the page opens on what is wrong now, and leads to the evidence', async () => {
  for (const [name, options] of /** @type {const} */ ([['laptop', {}], ['phone', phone]])) {
    await visit('', async (page) => {
      const alarm = page.locator('.content > :first-child');
      await page.locator('.alarm').waitFor();
      assert.match(await textOf(alarm), new RegExp(`^×[56]\\.\\d shop: ${order} slower than usual since .* · Release 2\\.1$`));
      await picture(page, `wrong-now-${name}`);
      await alarm.click();
      await page.locator('#slowed').waitFor();
      assert.match(await textOf(page.locator('.figures')), /goes on Cause Release 2\.1 .* APDEX 0\.500 usually 1\.000 p95 3\.60 s usually 0\.60 s Measurements 30 Users affected: 7$/);
      assert.match(await firstRow(page, 'slowed'), new RegExp(`^${order}`));
      assert.equal(await page.locator('#slowed tbody tr').count(), 1);
      assert.ok(await page.evaluate('document.documentElement.scrollWidth <= innerWidth'));
      await picture(page, `incident-${name}`);
      await follow(page, order);
      assert.match(await firstRow(page, 'incidents'), /Release 2\.1/);
    }, options);
  }
});

test('a chart is shaded where its operation was slow, and nowhere else', () => visit('?domain=shop&range=6h&lang=ru', async (page) => {
  const shade = page.locator('#apdex-chart .shade');
  const [box, plot] = [await shade.boundingBox(), await page.locator('#apdex-chart .u-over').boundingBox()];
  assert.ok(box && plot);
  assert.ok(Math.abs((box.x - plot.x) / plot.width - 4 / 6) < 0.03, `it starts at ${box.x - plot.x} of ${plot.width}`);
  assert.ok(Math.abs(box.x + box.width - plot.x - plot.width) < 5);
  await picture(page, 'shaded-ru');
  await follow(page, 'Открытие формы');
  await page.locator('#histogram').waitFor();
  assert.equal(await shade.count(), 0);
}));

test('a trial T is scored beside the live one, which stays', () => visit('?domain=shop&range=1h', async (page) => {
  await page.locator('#operations').getByRole('link', { name: order }).click();
  await page.locator('#try').fill('3,6');
  await page.locator('#what-if', { hasText: 'Excellent' }).waitFor();
  assert.match(await textOf(page.locator('#what-if')), /APDEX at T = 3\.6 s 1\.000/);
  assert.match(await textOf(page.locator('.figures')), /^APDEX 0\.500.* 1 s /);
  await picture(page, 'what-if');
  await page.locator('#try').fill('soon');
  await page.locator('#what-if', { hasText: 'Type seconds' }).waitFor();
  await page.locator('#what-if a').click();
  await settled(page);
  assert.match(await textOf(page.locator('#what-if')), /APDEX at T = 3(\.6)? s/);
}));

test('the Excel button saves a workbook, and the page stays', () => visit('?domain=shop', async (page) => {
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('link', { name: 'Excel' }).click()]);
  assert.equal(download.suggestedFilename(), 'apdex-shop.xlsx');
  assert.ok(readFileSync(await download.path()).includes('xl/charts/chart1.xml'));
  await page.locator('#operations').waitFor();
}));

test('a link to an unknown incident says so', () => visit('?domain=shop&view=incident&incident=none', (page) =>
  page.getByText('There is no such incident').waitFor()));

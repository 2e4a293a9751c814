import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { Stand } from './stand.js';
import { firstRow, follow, phone, picture, settled, textOf, visitor } from './visitor.js';

/** @import { Locator, Page } from 'playwright-core' */

const hour = 3_600_000;
const now = Math.floor(Date.now() / 60_000) * 60_000;
const domain = 'trade_and_warehouse_management_of_the_north_western_branch';
const [order, invoice] = ['Проведение документа Заказ клиента', 'Проведение документа Реализация товаров и услуг'];
const stand = new Stand({ DOMAIN: domain });
const visit = visitor(stand);

// Hours ago, the version, and how long each operation takes. T is 1 s. Every ten minutes each is measured once.
const story = /** @type {const} */ ([[90, '1.0', 0.5, 0.5], [66, '1.1', 9, 9], [63, '1.0', 0.5, 0.5], [23, '1.2', 0.5, 2], [3, '', 0, 0]]);

before(async () => {
  stand.addOperation(1, order, 1);
  stand.addOperation(2, invoice, 1);
  for (let i = 0; i < 4; i++) stand.measure({ operation: 1, start: now - 34 * 24 * hour + i, seconds: 1, version: '9.9' });
  for (const [i, [from, version, ...seconds]] of story.entries()) {
    for (let step = from * 6; step > (story[i + 1]?.[0] ?? from) * 6; step--) {
      seconds.forEach((s, n) => stand.measure({ operation: n + 1, start: now - (step * hour) / 6, seconds: s, version, user: `Кладовщик ${step % 30}` }));
    }
  }
  await visit('?range=1y', (page) => page.locator('.tile', { hasText: '1,048' }).waitFor()); // 4 + 87 h × 12
});

/** @param {Page} page */
const figures = (page) => textOf(page.locator('.figures'));

/** @param {Locator} locator */
const boxOf = async (locator) => (await locator.boundingBox()) ?? assert.fail('not shown');

test('a release is compared with the version that it replaced, also when that had come back', () => visit(`?domain=${domain}&view=release`, async (page) => {
  assert.match(await figures(page), /Before: 1\.0 1\.000 .* After: 1\.2 0\.750 .* Change −0\.250/);
  assert.match(await firstRow(page, 'operations'), new RegExp(`^${invoice} 1\\.000 0\\.500 −0\\.500`));
  assert.deepEqual(await page.locator('.releases b').allInnerTexts(), ['1.2', '↩ 1.0', '1.1']);
  await follow(page, '1.1');
  assert.match(await figures(page), /Before: 1\.0 1\.000 .* After: 1\.1 0\.000/);
  await follow(page, invoice);
  assert.match(await figures(page), /^APDEX 0\.000\* .* Measurements 18 /);
}));

test('a rollback has a mark of its own on every period, clear of the release three hours before it', async () => {
  for (const [range, options] of /** @type {const} */ ([['7d', {}], ['1y', phone]])) {
    await visit(`?domain=${domain}&range=${range}`, async (page) => {
      const labels = page.locator('.release-mark a');
      const [release, rollback] = [await boxOf(labels.nth(0)), await boxOf(labels.nth(1))];
      assert.ok(release.x + release.width <= rollback.x);
      await labels.nth(1).click();
      await settled(page);
      assert.match(await figures(page), /Before: 1\.1 0\.000.* After: 1\.0 1\.000 .* Rolled back \d+ \w+ 20\d\d \d\d:\d\d \(Asia/);
    }, options);
  }
});

test('Releases takes no period and no version from the view before it, and knows no stray version', () => visit(`?domain=${domain}&from=5h&to=4h&version=1.2`, async (page) => {
  await follow(page, 'Releases');
  assert.match(await figures(page), /After: 1\.2 0\.750/);
  assert.equal(await page.locator('.chip').count(), 0);
  await page.goto(`${page.url()}&release=9.9`);
  await page.getByRole('heading', { name: 'There is no such release' }).waitFor();
}));

test('a finger zooms, and two typed times are read in the domain\'s zone', () => visit(`?domain=${domain}&range=7d`, async (page) => {
  await page.locator('.u-over').scrollIntoViewIfNeeded();
  const plot = await boxOf(page.locator('.u-over'));
  const screen = await page.context().newCDPSession(page);
  for (const [type, days] of /** @type {const} */ ([['touchStart', 6.2], ['touchMove', 6.6], ['touchMove', 6.95], ['touchEnd', 0]])) {
    await screen.send('Input.dispatchTouchEvent', { type, touchPoints: days ? [{ x: plot.x + (plot.width * days) / 7, y: plot.y + 60 }] : [] });
  }
  await page.waitForURL(/from=/);
  await settled(page);
  assert.match(await figures(page), /^APDEX 0\.750/);

  const local = (/** @type {number} */ hoursAgo) => new Date(now + (5 - hoursAgo) * hour).toISOString().slice(0, 16);
  await page.getByText('Dates').tap();
  await page.getByLabel('From', { exact: true }).fill(local(66));
  await page.getByLabel('To', { exact: true }).fill(local(63));
  await picture(page, 'dates');
  await page.getByRole('button', { name: 'Show' }).tap();
  await settled(page);
  assert.match(await figures(page), /^APDEX 0\.000\* Unacceptable Measurements 36 /);
  assert.match(await textOf(page.locator('.chip')), /20\d\d.* \(Asia\/Yekaterinburg\)/);
}, phone));

test('a phone shows whole names and every figure, from its first screen on', () => visit(`?domain=${domain}&view=release&lang=ru`, async (page) => {
  await settled(page);
  const hidden = () => page.locator('#operations td').evaluateAll((cells) =>
    cells.filter((cell) => cell.scrollWidth > cell.clientWidth || cell.getBoundingClientRect().right > 390).map((cell) => cell.textContent));
  assert.deepEqual(await hidden(), []);
  await follow(page, 'Сводка');
  assert.deepEqual(await hidden(), []);
  await follow(page, invoice);
  assert.ok((await boxOf(page.locator('.big'))).y < 600);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
}, phone));

test('any user can be found, and an operation with no measurements keeps its name', () => visit(`?domain=${domain}`, async (page) => {
  await follow(page, 'Show all (30)');
  assert.equal(await page.locator('#users tbody tr').count(), 30);
  await page.getByLabel('Find a user').pressSequentially('ЩИК 29');
  await settled(page);
  assert.deepEqual(await page.locator('#users td.name').allInnerTexts(), ['Кладовщик 29']);
  await follow(page, order);
  await follow(page, '1 h');
  await page.getByRole('heading', { name: 'No measurements in this period' }).waitFor();
  assert.equal(await textOf(page.locator('h1')), order);
}));

test('a refresh brings new figures, and leaves the focus, the selection and the scrolling', () => visit(`?domain=${domain}&view=release`, async (page) => {
  await page.locator('.releases a').last().focus();
  const hands = () => page.evaluate(() => [document.activeElement?.textContent, String(getSelection()), document.querySelector('.releases')?.scrollLeft]);
  await page.locator('#operations h2').evaluate((title) => getSelection()?.selectAllChildren(title));
  const held = await hands();
  assert.ok(held.every(Boolean), String(held));
  stand.measure({ operation: 1, start: now, seconds: 0.5, version: '1.2' });
  await page.getByText('Measurements: 241').waitFor();
  assert.deepEqual(await hands(), held);
}, phone));

// What a person does with the page.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, before } from 'node:test';
import { launchBrowser } from './stand.js';

/** @import { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core' */
/** @import { Stand } from './stand.js' */

/** @type {BrowserContextOptions} */
export const phone = { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true };

/**
 * Returns what opens a stand's page, and fails on any error of its scripts or breach of its security policy.
 * The stand ends with the file's tests.
 * @param {Stand} stand
 */
export function visitor(stand) {
  /** @type {Promise<Browser>} */
  let browser;
  before(() => { browser = launchBrowser(); });
  after(() => Promise.all([browser.then((opened) => opened.close()), stand.stop()]));

  /**
   * @param {string} query
   * @param {(page: Page) => Promise<unknown>} look
   * @param {BrowserContextOptions & {at?: Stand}} options
   */
  return async (query, look, { at = stand, ...options } = {}) => {
    const page = await (await browser).newPage({ locale: 'en-US', timezoneId: 'UTC', ...options });
    /** @type {string[]} */
    const errors = [];
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('console', (message) => message.text().includes('Content Security Policy') && errors.push(message.text()));
    page.setDefaultTimeout(Number(process.env.PATIENCE_MS ?? 60_000));
    try {
      await page.goto(`${await at.address}/${query}`);
      await look(page);
      assert.deepEqual(errors, []);
    } catch (error) {
      console.error(`${page.url()} shows: ${await textOf(page.locator('body'))}`, errors);
      throw error;
    } finally {
      await page.close();
    }
  };
}

/** @param {Locator} locator */
export const textOf = async (locator) => (await locator.innerText()).replace(/\s+/g, ' ').trim();

/**
 * @param {Page} page
 * @param {string} card
 */
export const firstRow = (page, card) => textOf(page.locator(`#${card} tbody tr`).first());

/** @param {Page} page */
export const settled = (page) => page.locator('main[aria-busy=false]').waitFor();

/**
 * @param {Page} page
 * @param {string} name
 */
export async function follow(page, name) {
  await page.getByRole('link', { name }).first().click();
  await settled(page);
}

/**
 * Saves a picture of the page, if SCREENSHOTS names a folder.
 * @param {Page} page
 * @param {string} name
 */
export async function picture(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true });
}

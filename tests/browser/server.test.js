// Drives the server that the test `the_pages_work_in_a_browser` starts. Each test uploads a Component of its own,
// from a folder in which the command line is signed in as an admin.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const program = process.env.FORELOOK ?? assert.fail("run scripts/check-page");
const server = process.env.SERVER ?? assert.fail("run scripts/check-page");
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
after(() => browser.close());

/**
 * @param {string} line Arguments, between spaces.
 * @param {string[]} more Arguments that are taken whole.
 */
const forelook = (line, ...more) => execFileSync(program, [...line.split(" "), ...more], { encoding: "utf8", stdio: "pipe" });

const writer = forelook("token create writer --role write").trim();

/**
 * Uploads two Deployments and their Services.
 * @param {string} component
 * @param {number} version Their image's tag, and their count of replicas.
 */
function upload(component, version) {
  const objects = ["cart", "till"].map(
    (name) => `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ${name}, namespace: shop}
spec:
  replicas: ${version}
  template:
    metadata: {labels: {app: ${name}}}
    spec: {containers: [{name: app, image: "${name}:${version}"}]}
---
apiVersion: v1
kind: Service
metadata: {name: ${name}, namespace: shop}
spec: {selector: {app: ${name}}, ports: [{port: 80}]}
`,
  );
  writeFileSync("shop.yaml", objects.join(""));
  forelook(`variant upload --component ${component} --namespace shop shop.yaml`);
}

/**
 * Leaves each Deployment with 5 replicas, and 2 withheld.
 * @param {string} component
 */
function uploadWithConflicts(component) {
  upload(component, 1);
  forelook(`function set --space ${component}-base set-replicas 5`);
  upload(component, 2);
}

/**
 * Runs `check` in a new browser profile. No page may log anything, or load anything from elsewhere.
 * @param {string} title
 * @param {(page: Page) => Promise<void>} check
 * @param {number[]} refusals The statuses of the replies that are to be errors, in order.
 */
function inBrowser(title, check, refusals = []) {
  test(title, async () => {
    const page = await browser.newPage({ baseURL: server, viewport: { width: 1300, height: 900 } });
    /** @type {(string | number)[]} */
    const seen = [];
    page.on("pageerror", (error) => seen.push(error.message));
    // Chromium logs each violation of the content security policy, and also each status that is an error.
    page.on("console", (message) => /responded with a status/.test(message.text()) || seen.push(message.text()));
    page.on("response", (response) => response.status() < 400 || seen.push(response.status()));
    page.on("request", (request) => request.url().startsWith(`${server}/`) || seen.push(request.url()));
    await check(page);
    assert.deepEqual(seen, refusals);
    await page.close();
  });
}

/**
 * Clicks, and waits for the page that this leads to.
 * @param {import("playwright-core").Locator} target
 */
const go = (target) => Promise.all([target.page().waitForEvent("load"), target.click()]);

/** @type {(page: Page, name: string) => Promise<unknown>} */
const follow = (page, name) => go(page.locator("main").getByRole("link", { name, exact: true }).first());

/** @type {(within: Page | import("playwright-core").Locator, name: string) => Promise<unknown>} */
const press = (within, name) => go(within.getByRole("button", { name }));

/** @type {(page: Page, selector: string) => Promise<string[]>} */
const texts = (page, selector) => page.locator(selector).allInnerTexts();

/** @param {Page} page */
const notice = (page) => page.getByRole("status").innerText();

/**
 * Signs in on the way to a page.
 * @param {Page} page
 * @param {string} path
 */
async function open(page, path, token = writer) {
  await page.goto(path);
  await page.getByLabel("Token").fill(token);
  await press(page, "Sign in");
}

/**
 * The headline of the diff in the frame, then its removed lines, then its added ones.
 * @param {Page} page
 */
async function diff(page) {
  const frame = page.frameLocator("iframe");
  const parts = [frame.locator("h1"), frame.locator(".code.removed"), frame.locator(".code.added")];
  await frame.locator("h1").waitFor();
  return (await Promise.all(parts.map((part) => part.allTextContents()))).flat().map((line) => line.trim());
}

inBrowser("a token signs in, a wrong one does not, and signing out ends it", async (page) => {
  await open(page, "/releases", "wrong");
  assert.match(await notice(page), /token/);
  await page.getByLabel("Token").fill(writer);
  await press(page, "Sign in");
  assert.deepEqual(await texts(page, "h1"), ["Releases"]);
  assert.equal(await page.evaluate(() => document.cookie), "");
  await page.goto("/space/absent");
  assert.match(await notice(page), /absent/);

  const cookies = await page.context().cookies();
  await press(page, "Sign out");
  await page.context().addCookies(cookies);
  await page.goto("/releases");
  assert.deepEqual(await texts(page, "h1"), ["Sign in"]);
}, [401, 404]);

inBrowser("one conflict is found and applied, and another dismissed", async (page) => {
  uploadWithConflicts("settled");
  await open(page, "/");
  await follow(page, "settled-base");
  await go(page.locator("tr", { hasText: "cart" }).getByText("1 conflict"));
  assert.deepEqual(await texts(page, ".conflict pre"), ["1", "5", "2"]);
  await press(page, "Apply");
  assert.equal(await notice(page), "The conflict is applied.");
  assert.match(forelook("unit data settled-base/cart"), /replicas: 2/);
  assert.match(forelook("revision list settled-base/cart"), /writer/);

  await go(page.locator("header").getByText("Conflicts"));
  await press(page.locator(".conflict", { hasText: "settled-base/till" }), "Dismiss");
  assert.equal(await notice(page), "The conflict is dismissed.");
  assert.match(forelook("unit data settled-base/till"), /replicas: 5/);
  assert.equal(forelook("unit list --space settled-base -o name --where", "Conflicts > 0"), "");
});

inBrowser("a conflict is not settled from a page that is out of date", async (page) => {
  uploadWithConflicts("stale");
  await open(page, "/space/stale-base/unit/cart/conflicts");
  upload("stale", 3);
  await press(page, "Apply");
  assert.match(await notice(page), /cart has moved/);
  assert.match(forelook("unit data stale-base/cart"), /replicas: 5/);
}, [409]);

inBrowser("a ChangeSet is reverted, but over later changes only if the box is ticked", async (page) => {
  const revertNewest = async () => {
    await follow(page, "ChangeSets");
    await go(page.locator("tbody a").first());
    assert.ok((await diff(page)).includes("replicas: 1"));
    await press(page, "Revert");
  };
  [1, 2].forEach((version) => upload("undone", version));
  await open(page, "/space/undone-base");
  await revertNewest();
  assert.equal(await notice(page), "The ChangeSet is reverted.");
  assert.match(forelook("unit data undone-base/cart"), /replicas: 1[^]*cart:1/);

  upload("undone", 3);
  forelook("function set --space undone-base --unit till set-replicas 9");
  await follow(page, "undone-base");
  await revertNewest();
  assert.match(await notice(page), /till has moved/);
  assert.match(forelook("unit data undone-base/cart"), /cart:3/);
  await page.getByLabel("Also take back later changes").check();
  await press(page, "Revert");
  assert.equal(await notice(page), "The ChangeSet is reverted.");
  assert.match(forelook("unit data undone-base/till"), /replicas: 1[^]*till:1/);
}, [409]);

inBrowser("Units are searched, and the picture leads to them", async (page) => {
  upload("found", 1);
  await open(page, "/space/found-base");
  assert.equal(await page.locator("tbody tr").count(), 4);
  await page.getByRole("searchbox").fill("till-s");
  await press(page, "Search");
  assert.deepEqual(await texts(page, "td:first-child"), ["till-service"]);
  await go(page.locator('svg a[href$="/till"]'));
  assert.deepEqual(await texts(page, "h1"), ["found-base / till"]);
  assert.match(await page.locator(".lines").innerText(), /kind: Deployment/);
});

inBrowser("two revisions and two variants are compared", async (page) => {
  upload("paired", 1);
  forelook("variant create prod paired-base --namespace prod");
  for (const count of [7, 8]) forelook(`function set --space paired-base --unit cart set-replicas ${count}`);
  await open(page, "/space/paired-base/unit/cart/diff");
  assert.deepEqual(await diff(page), ["Revision 3 → 4", "replicas: 7", "replicas: 8"]);
  await page.locator("[name=from]").fill("2");
  await page.locator("[name=to]").fill("3");
  await press(page, "Compare");
  assert.deepEqual(await diff(page), ["Revision 2 → 3", "replicas: 1", "replicas: 7"]);

  await page.goto("/component/paired");
  assert.deepEqual(await texts(page, "td:last-child"), ["differs", ...Array(3).fill("same but for namespace")]);
  await follow(page, "differs");
  const [headline, ...lines] = await diff(page);
  assert.equal(headline, "paired-base, revision 4 → paired-prod, revision 2");
  assert.deepEqual(lines.filter((line) => line.startsWith("replicas")), ["replicas: 8", "replicas: 1"]);
});

inBrowser("a read token gets no button that writes, and no other Component", async (page) => {
  ["read", "hidden"].forEach(uploadWithConflicts);
  await open(page, "/conflicts", forelook("token create reader --component read").trim());
  assert.deepEqual((await texts(page, ".conflict h2 a")).toSorted(), ["read-base/cart", "read-base/till"]);
  assert.deepEqual(await texts(page, "button"), ["Sign out"]);
  await page.goto("/space/read-base/changesets");
  await go(page.locator("tbody a").first());
  assert.equal((await diff(page))[0], "2 Units");
  assert.deepEqual(await texts(page, "button"), ["Sign out"]);
  for (const unit of ["hidden-base/unit/cart", "read-base/unit/hidden-base%2Fcart"]) {
    await page.goto(`/space/${unit}/conflicts`);
    assert.deepEqual(await texts(page, ".conflict"), []);
  }
}, [403, 403]);

inBrowser("stored text stays text on every page", async (page) => {
  const markup = `"'></script></title></pre><img src=x onerror=alert(1)>&amp;{{data}}`;
  const hostile = `${markup}\u202e\u001b[31m`;
  const file = `${hostile.replaceAll("/", "")}.yaml`;
  /** @param {number} version */
  const uploadHostile = (version) => {
    const value = JSON.stringify(`${hostile}${version}`);
    const head = `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: note, namespace: shop}\n`;
    writeFileSync(file, `${head}data:\n  kept: ${value}\n  ${JSON.stringify(hostile)}: ${value}\n`);
    forelook("variant upload --component odd", "--space-label", `Note=${markup}\u202e`, "--change-desc", hostile, file);
  };
  uploadHostile(1);
  forelook("release publish odd-base --description", hostile);
  forelook("function set --space odd-base set-string-path ConfigMap data.kept", hostile);
  uploadHostile(2);

  await open(page, "/space/odd-base/changesets");
  const changeSet = await page.locator("tbody a").first().getAttribute("href");
  const typed = encodeURIComponent(hostile);
  const ofSpace = ["/changesets", "/conflicts", "/releases", `?search=${typed}`, `/changeset/${typed.replaceAll("%2F", "")}`];
  const ofUnit = ["", "/history", "/blame", "/conflicts", "/diff", `/diff?from=${typed}`].map((end) => `/unit/note-configmap${end}`);
  const paths = [...ofSpace, ...ofUnit].map((end) => `/space/odd-base${end}`);
  for (const path of ["/", "/component/odd", "/conflicts", "/releases", `${changeSet}`, ...paths]) {
    await page.goto(path);
    if (page.frames().length > 1) await diff(page);
    const shown = (await Promise.all(page.frames().map((frame) => frame.locator("body").innerText()))).join();
    const inputs = await page.locator("input").evaluateAll((all) => all.map((input) => input.getAttribute("value")));
    assert.ok(shown.includes("<img src=x onerror=alert(1)>&amp;{{data}}") || inputs.includes(hostile), path);
    assert.doesNotMatch(shown, /(?![\n\t])[\p{Cc}\p{Cf}]/u, path);
    for (const frame of page.frames()) assert.equal(await frame.locator("img").count(), 0, path);
  }
}, [404, 404]);

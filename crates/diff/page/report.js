// Draws the report. Everything from the repository is added as a text node, and never parsed as HTML.

/**
 * @typedef {"added" | "removed" | "changed"} Status
 * @typedef {{start: [number, number], lines: string[]}} Hunk Each line starts with `+`, `-` or a space.
 * @typedef {{kind: string, name: string, status: Status, notes: string[], summary: string[], hunks: Hunk[]}} Change
 * @typedef {{name: string, status: Status, scope: string, reason: string, remarks: string[], changes: Change[]}} Section
 * @typedef {{severity: string, label: string, message: string, details: string[]}} Alert
 * @typedef {{title: string, headline: string, contextLines: number, alerts: Alert[], versions: string[],
 *   sections: Section[], footer: string[]}} Report
 * @typedef {{status: "added" | "removed" | "", text: string, numbers: [number, number]}} Line
 * @typedef {{change: Change, article: HTMLElement, link: HTMLElement, table: HTMLElement, searchText: string,
 *   expanded: Set<string> | "all", isDrawn: boolean}} Card
 */

const SIGNS = { added: "+", removed: "-", changed: "~" };
/** Tables beyond this many are drawn when they come into view. */
const DRAWN_AT_ONCE = 50;
/** How many lines ahead to look for one with the same key. */
const LOOKAHEAD = 8;
/** Control characters, and those that hide text or change its direction. */
const ACTIVE_CHARACTERS = /(?![\t\u200c\u200d])[\p{Cc}\p{Cf}]/gu;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Report} */
const report = JSON.parse(byId("data").textContent ?? "");
const filter = /** @type {HTMLInputElement} */ (byId("filter"));
/** @type {Card[]} */
const cards = [];
/** @type {{cards: Card[], elements: HTMLElement[], searchText: string}[]} What is hidden with its cards. */
const groups = [];
/** @type {Card | undefined} */
let current;
let isSplit = false;

/** @param {string} text */
const visible = (text) => text.replace(ACTIVE_CHARACTERS, (found) => `\\u{${found.codePointAt(0)?.toString(16)}}`);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className = "", children = []) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) made.append(typeof child === "string" ? visible(child) : child);
  return made;
}

/** @param {Status} status */
const sign = (status) => element("span", `sign ${status}`, [SIGNS[status]]);

/**
 * @param {string[]} lines
 * @param {string} className
 */
const paragraphs = (lines, className = "") => lines.map((line) => element("p", className, [line]));

/** @param {string} text A line of YAML. */
function highlighted(text) {
  const parts = /^([ -]*)([\w"'][^\s:]*)(:(?: |$))(.*)$/.exec(text);
  if (!parts) return [/^\s*#/.test(text) ? element("span", "comment", [text]) : text];
  const [, indent = "", key = "", colon = "", value = ""] = parts;
  const isLiteral = /^(true|false|null|-?[\d.]+|\((secret|encrypted).*\))$/.test(value);
  return [indent, element("span", "key", [key]), colon, isLiteral ? element("span", "literal", [value]) : value];
}

/**
 * Marks the words of `text` that lie between what it shares with `other` at both ends.
 * @param {string} text
 * @param {string} other
 */
function withDifferenceMarked(text, other) {
  const [own = [], others = []] = [text, other].map((line) => line.match(/\w+|./gsu) ?? []);
  const most = Math.min(own.length, others.length);
  let start = 0;
  let end = 0;
  while (start < most && own[start] === others[start]) start++;
  while (end < most - start && own.at(-1 - end) === others.at(-1 - end)) end++;
  const before = own.slice(0, start).join("");
  if (!/\w/.test(before) && end === 0) return highlighted(text);
  const middle = own.slice(start, own.length - end).join("");
  return [...highlighted(before), element("mark", "", [middle]), own.slice(own.length - end).join("")];
}

/**
 * A hunk as runs of lines that are alternately the same and changed.
 * @param {Hunk} hunk
 */
function runsOf(hunk) {
  /** @type {Line[][]} */
  const runs = [];
  let [old, next] = hunk.start;
  for (const signed of hunk.lines) {
    const status = signed[0] === "+" ? "added" : signed[0] === "-" ? "removed" : "";
    /** @type {Line} */
    const line = { status, text: signed.slice(1), numbers: [status === "added" ? 0 : old++, status === "removed" ? 0 : next++] };
    const last = runs.at(-1);
    if (last && !last[0]?.status === !status) last.push(line);
    else runs.push([line]);
  }
  return runs;
}

/**
 * The line numbers of `sides` and the text of a line.
 * @param {Line | undefined} line
 * @param {(0 | 1)[]} sides
 * @param {Line} [counterpart]
 */
function cells(line, sides, counterpart) {
  if (!line) return [element("td", "blank"), element("td", "blank")];
  const numbers = sides.map((side) => element("td", `number ${line.status}`, [String(line.numbers[side] || "")]));
  const content = counterpart ? withDifferenceMarked(line.text, counterpart.text) : highlighted(line.text);
  return [...numbers, element("td", `code ${line.status}`, content)];
}

/** @param {Line[]} lines */
const sameRows = (lines) =>
  lines.map((line) => element("tr", "", isSplit ? [...cells(line, [0]), ...cells(line, [1])] : cells(line, [0, 1])));

/** @param {Line | undefined} line */
const keyOf = (line) => line?.text.split(/[:=]/, 1)[0];

/**
 * Puts each removed line beside the added line that has its key, or else beside the next one.
 * @param {Line[]} removed
 * @param {Line[]} added
 */
function sideBySide(removed, added) {
  /** @type {(Line | undefined)[][]} */
  const pairs = [];
  let [old, next] = [0, 0];
  while (old < removed.length || next < added.length) {
    const differ = keyOf(removed[old]) !== keyOf(added[next]);
    if (differ && added.slice(next, next + LOOKAHEAD).some((line) => keyOf(line) === keyOf(removed[old]))) {
      pairs.push([undefined, added[next++]]);
    } else if (differ && removed.slice(old, old + LOOKAHEAD).some((line) => keyOf(line) === keyOf(added[next]))) {
      pairs.push([removed[old++], undefined]);
    } else {
      pairs.push([removed[old++], added[next++]]);
    }
  }
  return pairs;
}

/** @param {Line[]} run */
function changedRows(run) {
  const pairs = sideBySide(
    run.filter((line) => line.status === "removed"),
    run.filter((line) => line.status === "added"),
  );
  const rows = isSplit
    ? pairs.map(([old, next]) => [...cells(old, [0], next), ...cells(next, [1], old)])
    : [
        ...pairs.filter(([old]) => old).map(([old, next]) => cells(old, [0, 1], next)),
        ...pairs.filter(([, next]) => next).map(([old, next]) => cells(next, [0, 1], old)),
      ];
  return rows.map((row) => element("tr", "", row));
}

/** @param {Node | string} content */
function gapRow(content) {
  const cell = element("td", "gap", [content]);
  cell.colSpan = isSplit ? 4 : 3;
  return element("tr", "", [cell]);
}

/**
 * Unchanged lines, of which those far from a change are behind a button.
 * @param {Card} card
 * @param {Line[]} run
 * @param {{isFirst: boolean, isLast: boolean}} position
 */
function contextRows(card, run, { isFirst, isLast }) {
  const from = isFirst ? 0 : report.contextLines;
  const to = run.length - (isLast ? 0 : report.contextLines);
  const key = String(run[0]?.numbers);
  if (to - from < 2 || card.expanded === "all" || card.expanded.has(key)) return sameRows(run);
  const button = element("button", "", [`Show ${to - from} unchanged lines`]);
  button.addEventListener("click", () => {
    if (card.expanded !== "all") card.expanded.add(key);
    draw(card);
  });
  return [...sameRows(run.slice(0, from)), gapRow(button), ...sameRows(run.slice(to))];
}

/** @param {Card} card */
function draw(card) {
  const rows = card.change.hunks.flatMap((hunk) => [
    ...(hunk.start[0] > 1 ? [gapRow("…")] : []),
    ...runsOf(hunk).flatMap((run, at, runs) =>
      run[0]?.status ? changedRows(run) : contextRows(card, run, { isFirst: at === 0, isLast: at === runs.length - 1 }),
    ),
  ]);
  const columns = (isSplit ? ["number", "", "number", ""] : ["number", "number", ""]).map((name) => element("col", name));
  card.table.replaceChildren(element("colgroup", "", columns), element("tbody", "", rows));
  card.isDrawn = true;
}

/** @param {Card | undefined} card */
function select(card) {
  if (!card) return;
  for (const part of current ? [current.article, current.link] : []) part.removeAttribute("aria-current");
  current = card;
  if (!card.isDrawn) draw(card);
  for (const part of [card.article, card.link]) part.setAttribute("aria-current", "true");
  card.link.scrollIntoView({ block: "nearest" });
  card.article.scrollIntoView({ block: "start" });
}

/**
 * @param {Change} change
 * @param {Section} section
 */
function addCard(change, section) {
  const name = `${change.kind} ${change.name}`;
  const table = element("table");
  const heading = element("h3", "", [sign(change.status), name, element("span", "note-text", [change.notes.join("; ")])]);
  const article = element("article", "", [heading, ...paragraphs(change.summary), table]);
  const link = element("a", "", [sign(change.status), change.name]);
  article.id = `object-${cards.length}`;
  link.href = `#${article.id}`;
  const changedLines = change.hunks.flatMap((hunk) => hunk.lines.filter((line) => line[0] !== " "));
  const searchText = [section.name, section.scope, name, ...change.notes, ...changedLines].join("\n").toLowerCase();
  /** @type {Card} */
  const card = { change, article, link, table, searchText, expanded: new Set(), isDrawn: false };
  link.addEventListener("click", () => select(card));
  cards.push(card);
  return card;
}

/**
 * @param {(Node | string)[]} label
 * @param {Node[]} children
 */
function branch(label, children) {
  const details = element("details", "", [element("summary", "", label), ...children]);
  details.open = true;
  return details;
}

/** @param {Section} section */
function addSection(section) {
  const kinds = [...Map.groupBy(section.changes, (change) => change.kind)].map(([kind, changes]) => {
    const own = changes.map((change) => addCard(change, section));
    const node = branch([kind], own.map((card) => card.link));
    groups.push({ cards: own, elements: [node], searchText: "" });
    return { own, node };
  });
  const own = kinds.flatMap((kind) => kind.own);
  const asides = [section.scope, section.reason].filter(Boolean).map((text) => element("span", "aside", [text]));
  const heading = element("h2", "", [sign(section.status), section.name, ...asides]);
  const body = element("section", "", [heading, ...own.map((card) => card.article), ...paragraphs(section.remarks, "muted")]);
  const node = branch([section.name], kinds.map((kind) => kind.node));
  node.title = `${section.name} ${section.scope}`;
  groups.push({ cards: own, elements: [body, node], searchText: node.title.toLowerCase() });
  byId("sections").append(body);
  if (own.length > 0) byId("tree").append(node);
}

function addSummary() {
  const alerts = report.alerts.map(({ severity, label, message, details }) => {
    const text = element("div", "", [...paragraphs([message]), ...paragraphs(details, "muted")]);
    return element("div", `alert ${severity}`, [element("strong", "", [label]), text]);
  });
  const versions = element("ul", "versions", report.versions.map((version) => element("li", "", [version])));
  byId("summary").append(...paragraphs([report.title], "muted"), element("h1", "", [report.headline]), ...alerts, versions);
  byId("footer").append(...paragraphs(report.footer));
  document.title = `forelook: ${report.headline}`;
}

function applyFilter() {
  const terms = filter.value.toLowerCase().split(" ").filter(Boolean);
  /** @param {string} text */
  const matches = (text) => terms.every((term) => text.includes(term));
  for (const card of cards) {
    card.article.hidden = !matches(card.searchText);
    card.link.hidden = card.article.hidden;
  }
  for (const group of groups) {
    const isHidden = group.cards.every((card) => card.article.hidden) && !matches(group.searchText);
    for (const part of group.elements) part.hidden = isHidden;
  }
  byId("nothing").hidden = terms.length === 0 || cards.some((card) => !card.article.hidden);
}

/** @param {1 | -1} step */
function move(step) {
  const shown = cards.filter((card) => !card.article.hidden);
  select(shown[Math.max(0, (current ? shown.indexOf(current) : -1) + step)]);
}

function toggleLayout() {
  isSplit = !isSplit;
  byId("layout").setAttribute("aria-pressed", String(isSplit));
  for (const card of cards) if (card.isDrawn) draw(card);
}

function toggleTheme() {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
}

function toggleContext() {
  if (!current) return;
  current.expanded = current.expanded === "all" ? new Set() : "all";
  draw(current);
}

/** @type {Record<string, () => void>} */
const KEYS = { j: () => move(1), k: () => move(-1), "/": () => filter.select(), s: toggleLayout, e: toggleContext };

/** @param {KeyboardEvent} event */
function onKey(event) {
  const action = KEYS[event.key];
  if (event.target === filter) {
    if (event.key === "Enter" || event.key === "Escape") filter.blur();
  } else if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    action();
  }
}

/** @param {Card} card */
function drawWhenNear(card) {
  const observer = new IntersectionObserver(
    (sightings) => {
      if (!sightings.some((sighting) => sighting.isIntersecting)) return;
      observer.disconnect();
      draw(card);
    },
    { rootMargin: "100%" },
  );
  observer.observe(card.article);
}

addSummary();
report.sections.forEach(addSection);
cards.slice(0, DRAWN_AT_ONCE).forEach(draw);
cards.slice(DRAWN_AT_ONCE).forEach(drawWhenNear);
filter.addEventListener("input", applyFilter);
byId("layout").addEventListener("click", toggleLayout);
byId("theme").addEventListener("click", toggleTheme);
document.addEventListener("keydown", onKey);

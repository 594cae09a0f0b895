// The district table: sorting, searching and paging of the rows that the page came with.

const FIRST_ROWS = innerWidth < 600 ? 10 : 25;
const MORE_ROWS = 200;
const MOST_PRINTED_ROWS = 500;
const MISSING = "–";

// Folds case, accents and Japanese character widths, so that a search need not match them.
function folded(text) {
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
}

function numberIn(text) {
  return text === "<1" ? 0.5 : Number(text.replaceAll(",", "").replace("−", "-")) || 0;
}

function districtTable(onChoose) {
  const table = document.getElementById("district-table");
  const search = document.getElementById("search");
  const having = document.getElementById("having");
  const more = document.getElementById("more-rows");
  const body = table.tBodies[0];
  const headings = [...table.tHead.rows[0].cells];
  const rows = [...body.rows];
  const collator = new Intl.Collator(undefined, { numeric: true });
  let sorted = rows;
  let limit = FIRST_ROWS;
  let chosen = null;
  let pinned = null;

  function matching() {
    const words = folded(search.value).split(/\s+/).filter(Boolean);
    const listed = sorted.filter((row) => !having.value || row.dataset.has === having.value);
    if (!words.length) return listed;
    return listed.filter((row) => {
      const cells = row.querySelectorAll("th, .text");
      const text = folded(Array.from(cells, (cell) => cell.textContent).join(" "));
      return words.every((word) => text.includes(word));
    });
  }

  function show(count = limit) {
    const found = matching();
    const shown = found.slice(0, count);
    // A district chosen on the map is listed even if the search or the paging would leave it out.
    if (pinned && !shown.includes(pinned)) shown.unshift(pinned);
    body.replaceChildren(...shown);
    more.hidden = found.length <= count;
    const [some, all] = [shown, rows].map((list) => list.length.toLocaleString("en"));
    document.getElementById("row-count").textContent = found.length
      ? `Showing ${some} of ${all}.`
      : `No${pinned ? " other" : ""} district matches.`;
  }

  function sortBy(heading) {
    const numeric = heading.classList.contains("number");
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : numeric;
    const compare = numeric ? (a, b) => a - b : collator.compare;
    const keyed = rows.map((row) => {
      const text = row.cells[heading.cellIndex].textContent;
      // A figure from too few photos must not lead a ranking, in either direction.
      const unranked = heading.hasAttribute("data-of-photos") && row.classList.contains("weak");
      const tier = text === MISSING ? 2 : Number(unranked);
      return { row, tier, key: numeric ? numberIn(text) : text };
    });
    keyed.sort((a, b) => a.tier - b.tier || (descending ? -1 : 1) * compare(a.key, b.key));
    sorted = keyed.map(({ row }) => row);
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    show();
  }

  for (const heading of headings) {
    heading.querySelector("[role=button]")?.addEventListener("click", () => sortBy(heading));
  }
  for (const option of [...having.options].slice(1)) {
    const count = rows.filter((row) => row.dataset.has === option.value).length;
    option.text += ` (${count.toLocaleString("en")})`;
  }
  for (const filter of [search, having]) {
    filter.addEventListener("input", () => {
      pinned = null;
      show();
    });
  }
  more.addEventListener("click", () => {
    const firstNew = matching()[limit];
    limit += MORE_ROWS;
    show();
    firstNew.querySelector("button").focus();
  });
  body.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button) onChoose(rows.indexOf(button.closest("tr")), button);
  });
  addEventListener("beforeprint", () => show(Math.max(limit, MOST_PRINTED_ROWS)));
  addEventListener("afterprint", () => show());

  // The rows come highest first.
  headings[1].setAttribute("aria-sort", "descending");
  show();
  table.classList.add("paged");

  return {
    nameOf: (index) => rows[index].querySelector("button"),
    mark(index) {
      chosen?.classList.remove("chosen");
      chosen = pinned = rows[index];
      chosen.classList.add("chosen");
      if (!chosen.isConnected) show();
    },
  };
}

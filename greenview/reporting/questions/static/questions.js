"use strict";

const byId = (id) => document.getElementById(id);

// Runs a page of questions. `show(content, stage, signal)` fills the stage with what `Pages.add`
// stored, and resolves to a hint, once it can be seen. The signal aborts when the question is left.
function askQuestions(show) {
  // The second half of a double click must not answer for a picture that nobody has seen.
  const SETTLE_MS = 300;
  // A request that hangs is made again beside the first, and whichever ends first serves.
  const [FIRST_RETRY_MS, LONGEST_RETRY_MS, STALLED_MS] = [1000, 8000, 30_000];

  const { id, name, columns, items } = JSON.parse(byId("task").textContent);
  // All local files may share one storage.
  const storageKey = `greenview/${id}/${name}`;
  const buttons = [...byId("answers").children];
  const isOpen = (item) => !(item.script in answers);
  let answers = {};
  let position = 0;
  let visit = new AbortController();
  let standingNotice = "";

  function notify(text = standingNotice) {
    Object.assign(byId("notice"), { textContent: text, hidden: !text });
  }

  // Reads before it writes, so that two tabs of one page do not undo each other's answers.
  function remember(changes) {
    answers = { ...answers, ...changes };
    try {
      answers = { ...answers, ...JSON.parse(localStorage.getItem(storageKey)), ...changes };
      localStorage.setItem(storageKey, JSON.stringify(answers));
    } catch {
      standingNotice = "This browser does not keep your progress. Save your answers before you close it.";
    }
  }

  function goToOpen(from = 0) {
    const index = items.findIndex((item, at) => at >= from && isOpen(item));
    goTo(index < 0 ? items.length : index);
  }

  function goTo(index) {
    position = index;
    visit.abort();
    visit = new AbortController();
    const item = items[position];
    const open = items.filter(isOpen).length;
    notify();
    byId("stage").replaceChildren();
    byId("hint").textContent = byId("credit").textContent = "";
    for (const part of ["stage", "question", "loading"]) byId(part).hidden = !item;
    byId("saved").hidden = true;
    byId("done").hidden = Boolean(item);
    byId("complete").hidden = open > 0;
    byId("incomplete").hidden = !open;
    byId("resume").textContent = `Go to the ${open} that you have not answered`;
    byId("back").disabled = position === 0;
    byId("next").disabled = !item;
    byId("save").disabled = byId("finish").disabled = open === items.length;
    byId("progress").value = items.length - open;
    byId("count").textContent = item ? `${position + 1} of ${items.length}` : open ? "End" : "Finished";
    for (const button of buttons) {
      // A focus ring that stayed on the last answer might sway the next.
      button.blur();
      button.disabled = true;
      button.setAttribute("aria-pressed", button.value === answers[item?.script]);
    }
    if (item) present(item, visit.signal);
  }

  async function present(item, signal) {
    const content = await load(item.script, signal);
    if (signal.aborted) return;
    notify();
    byId("credit").textContent = content.credit ? `Photo: ${content.credit}` : "";
    const settled = new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
    const hint = await show(content, byId("stage"), signal).catch(() => null);
    if (signal.aborted) return;
    byId("loading").hidden = true;
    if (hint === null) return notify("This picture cannot be shown. Press Next to go on.");
    byId("hint").textContent = hint;
    await settled;
    if (!signal.aborted) for (const button of buttons) button.disabled = false;
  }

  // Tries until the script arrives, and calls `receive`, or the question is left.
  function load(path, signal) {
    return new Promise((resolve) => {
      let [timer, wait, arrived] = [0, FIRST_RETRY_MS, false];
      function tryAfter(milliseconds) {
        clearTimeout(timer);
        timer = setTimeout(request, milliseconds);
      }
      function request() {
        if (arrived || signal.aborted) return;
        const script = Object.assign(document.createElement("script"), { src: path });
        // What loads without calling `receive` is cut short, or is a network's page to sign in.
        script.onload = script.onerror = () => {
          script.remove();
          if (arrived || signal.aborted) return;
          notify(
            location.protocol === "file:"
              ? `${path} is missing. Copy the whole folder again, and if it is a ZIP file, unpack it.`
              : "The picture did not arrive, so check your connection. This page keeps trying, and your answers are safe.",
          );
          tryAfter(wait);
          wait = Math.min(2 * wait, LONGEST_RETRY_MS);
        };
        document.head.append(script);
        tryAfter(STALLED_MS);
      }
      window.receive = (from, content) => {
        if (from !== path) return;
        arrived = true;
        resolve(content);
      };
      addEventListener("online", request, { signal });
      request();
    });
  }

  function answer(value) {
    remember({ [items[position].script]: value });
    goToOpen(position + 1);
  }

  function save() {
    remember({});
    const rows = items
      .filter((item) => !isOpen(item))
      .map((item) => columns.map((column) => item.row[column] ?? answers[item.script]));
    const text = [columns, ...rows].map((cells) => `${cells.join(",")}\n`).join("");
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: `${name}.csv` }).click();
    byId("saved").hidden = false;
  }

  for (const button of buttons) button.onclick = () => answer(button.value);
  byId("back").onclick = () => goTo(position - 1);
  byId("next").onclick = () => goTo(position + 1);
  byId("resume").onclick = () => goToOpen();
  byId("save").onclick = byId("finish").onclick = save;
  document.addEventListener("keydown", (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    // By its place too, since a French keyboard's digits need Shift.
    const digit = /^\d$/.test(event.key) ? event.key : event.code.match(/^Digit(\d)$/)?.[1];
    buttons[digit - 1]?.click();
  });

  remember({});
  goToOpen();
}

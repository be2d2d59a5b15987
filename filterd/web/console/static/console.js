// Conveniences. Every page works without them.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function guardSubmits(form) {
  form.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm;
    if (form.ariaBusy || (question && !confirm(question))) event.preventDefault();
    else form.ariaBusy = "true";
  });
  addEventListener("pageshow", () => (form.ariaBusy = null));
}

function countTicks(everything) {
  const { form } = everything;
  const ticks = all("tbody [type=checkbox]", form);
  const update = (event) => {
    if (event?.target === everything) ticks.forEach((tick) => (tick.checked = everything.checked));
    const count = ticks.filter((tick) => tick.checked).length;
    everything.checked = count === ticks.length;
    form.querySelector("output").value = count ? `${count} chosen` : "Tick rows to act on them";
    all(".toolbar button", form).forEach((button) => (button.disabled = !count));
  };
  form.addEventListener("change", update);
  addEventListener("pageshow", update);
}

function acceptDrops(form) {
  form.addEventListener("dragover", (event) => event.preventDefault());
  form.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    form.elements.file.files = event.dataTransfer.files;
    form.requestSubmit();
  });
}

function edit(form) {
  const area = form.elements.text;
  const gutter = area.previousElementSibling;
  const faults = form.querySelector("#faults");
  let timer, checking;

  const number = () => {
    gutter.textContent = area.value.split("\n").map((_, index) => index + 1).join("\n");
    gutter.scrollTop = area.scrollTop;
  };
  const goTo = (hash) => {
    const line = Number(hash.slice(2));
    if (!line) return;
    const lines = area.value.split("\n", line);
    const end = lines.join("\n").length;
    area.focus();
    area.setSelectionRange(end - lines.at(-1).length, end);
    area.scrollTop = (line - 4) * parseFloat(getComputedStyle(area).lineHeight);
  };
  // One check at a time, since each costs the server a process.
  const check = async () => {
    if (checking) return;
    checking = true;
    const sent = area.value;
    const body = new URLSearchParams(new FormData(form));
    const answer = await fetch("/rules/check", { method: "POST", body }).catch(() => null);
    const html = answer?.ok && (await answer.text());
    checking = false;
    if (sent !== area.value) return check();
    if (html) faults.innerHTML = html; // escaped by the server's templates
    else faults.textContent = "The check failed. Backtest will say why.";
    faults.ariaBusy = null;
  };

  area.addEventListener("input", () => {
    number();
    form.querySelector("[data-backtest]")?.remove();
    form.querySelector("[value=save]").disabled = true;
    faults.ariaBusy = "true";
    clearTimeout(timer);
    timer = setTimeout(check, 400);
  });
  area.addEventListener("scroll", () => (gutter.scrollTop = area.scrollTop));
  faults.addEventListener("click", (event) => {
    if (!event.target.hash) return;
    event.preventDefault();
    goTo(event.target.hash);
  });
  addEventListener("beforeunload", (event) => {
    const unsaved = area.value !== area.defaultValue || "unsaved" in form.dataset;
    if (unsaved && !form.ariaBusy) event.preventDefault();
  });
  number();
  goTo(location.hash);
}

all("form[method=post]").forEach(guardSubmits);
all("[data-all]").forEach(countTicks);
all("[data-drop]").forEach(acceptDrops);
all("[data-editor]").forEach(edit);
addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input:not([type=checkbox]), textarea, select")) return;
  event.preventDefault();
  search.focus();
});

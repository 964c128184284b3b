// Keeps a page current. When the log grows the page is fetched again, and each element that has an id and
// `data-live` is replaced if it has changed. Every page also works without this.
{
  const LEAST_PAUSE = 1500;
  const PENDING_PAUSE = 700;
  const RETRY_PAUSE = 2000;
  const SETTLING = 700;

  const connection = document.getElementById("connection");
  const regions = (root) => [...root.querySelectorAll("[data-live][id]")];
  const drawn = new Map(regions(document).map((each) => [each.id, each.innerHTML]));
  let skew = Date.parse(document.body.dataset.now) - Date.now();
  let sequence = document.body.dataset.sequence;
  let source, timer, isFetching, isWanted;
  let fetchedAt = Date.now();

  const show = (state, words) => {
    connection.dataset.state = state;
    if (connection.textContent !== words) connection.textContent = words;
  };

  const want = (pause = LEAST_PAUSE) => {
    isWanted = true;
    if (!timer && !isFetching && !document.hidden) timer = setTimeout(refresh, fetchedAt + pause - Date.now());
  };

  const refresh = async () => {
    if (isFetching) return want(); // Or an older page might arrive after a newer one.
    clearTimeout(timer);
    [timer, isFetching, isWanted] = [null, true, false];
    try {
      const response = await fetch(location.href, { signal: AbortSignal.timeout(20000) });
      if (response.status === 401) return location.reload();
      if (response.status >= 429) throw new Error(response.statusText);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (!page.body.dataset.now) return location.reload(); // What it showed is gone.
      skew = Date.parse(page.body.dataset.now) - Date.now();
      sequence = page.body.dataset.sequence;
      regions(page).forEach(replace);
      if (source?.readyState === EventSource.OPEN) show("live", "Live");
      tick();
    } catch {
      show("lost", "Out of date");
      isWanted = source?.readyState === EventSource.OPEN;
    }
    [isFetching, fetchedAt] = [false, Date.now()];
    if (isWanted) want();
    else if (document.querySelector("[data-pending]") && connection.dataset.state === "live") want(PENDING_PAUSE);
  };

  const replace = (fresh) => {
    const region = document.getElementById(fresh.id);
    const html = fresh.innerHTML;
    if (!region || drawn.get(fresh.id) === html) return;
    const focused = region.contains(document.activeElement) ? document.activeElement : null;
    const selection = getSelection();
    const isInUse = focused?.matches("input, select, textarea") || (!selection.isCollapsed && region.contains(selection.anchorNode));
    if (isInUse) return void (isWanted = true);
    const forms = (root) => [...root.querySelectorAll("form")].map((each) => each.action).join();
    const typed = [...region.querySelectorAll("input[id]:not([type=hidden])")].map(({ id, value, checked }) => [id, { value, checked }]);
    const charts = () => [...region.querySelectorAll("[data-readings]")];
    const [places, focusedChart] = [charts().map((each) => each.place), charts().indexOf(focused)];
    const opened = [...region.querySelectorAll("details[id][open]")].map((each) => each.id);
    const scrolled = [region, ...region.querySelectorAll(".scroll")].map((each) => [each.scrollLeft, each.scrollTop]);
    const before = forms(region);
    drawn.set(fresh.id, html);
    region.replaceChildren(...fresh.childNodes);
    typed.forEach(([id, state]) => Object.assign(document.getElementById(id) ?? {}, state));
    charts().forEach((each, n) => places[n] === undefined || read(each, () => places[n]));
    opened.forEach((id) => document.getElementById(id)?.setAttribute("open", ""));
    [region, ...region.querySelectorAll(".scroll")].forEach((each, place) => each.scrollTo(...(scrolled[place] ?? [0, 0])));
    if (focused) (charts()[focusedChart] ?? twinOf(focused, region))?.focus({ preventScroll: true });
    // A click that was meant for one approval must not land on another that has moved into its place.
    if (before && forms(region) !== before) {
      region.classList.add("settling");
      setTimeout(() => region.classList.remove("settling"), SETTLING);
    }
  };

  const twinOf = (element, region) => {
    const traits = (each) => [each.id, each.getAttribute("href"), each.form?.action, each.formAction, each.ariaLabel].join();
    return [...region.querySelectorAll(element.localName)].find((each) => traits(each) === traits(element));
  };

  // A hidden tab lets go of its stream, since a browser has only six connections to a server.
  const connect = () => {
    source?.close();
    if (document.hidden) return;
    const own = (source = new EventSource("/console/events"));
    own.onmessage = ({ data }) => {
      const wasLost = connection.dataset.state === "lost";
      show("live", "Live");
      if (wasLost || data !== sequence || Date.now() - fetchedAt > 10000) want();
      else if (document.querySelector("[data-pending]")) want(PENDING_PAUSE);
    };
    own.onerror = () => {
      own.close();
      show("lost", "Reconnecting");
      setTimeout(() => source === own && (refresh(), connect()), RETRY_PAUSE);
    };
  };

  const span = (seconds) => {
    const [length, unit] = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]].find(([each]) => seconds >= each) ?? [1, "s"];
    return `${Math.floor(seconds / length)} ${unit}`;
  };

  const tick = () => {
    const until = (each) => (Date.parse(each.dateTime) - Date.now() - skew) / 1000;
    for (const each of document.querySelectorAll("[data-ago]")) {
      const seconds = -until(each);
      each.textContent = seconds < -60 ? `in ${span(-seconds)}` : seconds < 2 ? "now" : `${span(seconds)} ago`;
    }
    for (const each of document.querySelectorAll("[data-countdown]")) {
      const left = Math.ceil(until(each));
      const clock = left >= 3600 ? span(left) : `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
      each.textContent = left > 0 ? `${clock} left` : "expired";
      if (left <= 0 && connection.dataset.state === "live") want();
    }
  };

  const read = (chart, choose) => {
    const readings = (chart.readings ??= JSON.parse(chart.dataset.readings));
    chart.place = Math.max(0, Math.min(readings.length - 1, choose(readings, chart.place ?? readings.length)));
    const [at, words] = readings[chart.place];
    for (const end of ["x1", "x2"]) chart.querySelector(".cursor").setAttribute(end, `${at}%`);
    chart.querySelector("output").textContent = words;
  };

  document.addEventListener("pointermove", (event) => {
    const chart = event.target.closest?.("[data-readings]");
    if (!chart) return;
    const box = chart.querySelector(".rule, .zero").getBoundingClientRect();
    const off = ([at]) => Math.abs(at - (100 * (event.clientX - box.left)) / box.width);
    read(chart, (readings) => readings.reduce((best, each, place) => (off(each) < off(readings[best]) ? place : best), 0));
  });

  document.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && event.target.dataset?.readings) read(event.target, (_, place) => place + step);
  });

  document.addEventListener("visibilitychange", connect);
  addEventListener("pagehide", () => source?.close());
  addEventListener("pageshow", connect);
  for (const current of document.querySelectorAll("nav [aria-current]")) {
    const [own, whole] = [current, current.parentElement].map((each) => each.getBoundingClientRect());
    current.parentElement.scrollLeft += own.left - whole.left - (whole.width - own.width) / 2;
  }
  setInterval(tick, 1000);
  tick();
}

// Runs before the page is drawn, so that a chosen theme does not flash.
{
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem("theme") ?? "";
  document.addEventListener("click", (event) => {
    if (event.target.id !== "theme") return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const chosen = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    root.dataset.theme = chosen === system ? "" : chosen;
    localStorage.setItem("theme", root.dataset.theme);
  });
}

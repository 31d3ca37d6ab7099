const [tools, search, marked, found] = ["tools", "search", "marked", "found"].map(id => document.getElementById(id));
const plain = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const lists = [...document.querySelectorAll(".list")].map(list => ({
  list, rows: [...list.querySelectorAll(".name a")].map(link => ({row: link.closest("tr"), link, name: plain(link.textContent)})),
}));

function filter() {
  const words = plain(search.value).split(/\s+/).filter(Boolean), shown = new Set(), narrowed = words.length > 0 || !!marked?.checked;
  for (const {list, rows} of lists) {
    for (const {row, link, name} of rows) {
      row.hidden = !words.every(word => name.includes(word)) || (!!marked?.checked && !row.classList.contains("marked"));
      if (!row.hidden) shown.add(link.hash);
    }
    list.hidden = rows.every(({row}) => row.hidden);
  }
  document.body.classList.toggle("narrowed", narrowed);
  found.textContent = narrowed ? `${shown.size.toLocaleString("en")} found` : "";
}

tools.hidden = false;
tools.addEventListener("input", filter);
document.getElementById("print").addEventListener("click", () => print());
const close = () => document.querySelector(":target .close")?.click();
addEventListener("keydown", event => event.key === "Escape" && close());
addEventListener("click", event => event.target.matches(".item") && close());
